#pragma once

#include "export/sparse/patches.hpp"

namespace detquant {

/// Flat places in one tensor: a row for each cell of a level, with the elements that belong to that cell.
struct CellTable {
  std::int64_t cells = 0;
  Ints places;

  std::int64_t columns() const { return std::ssize(places) / cells; }
  std::span<const std::int64_t> row(std::int64_t cell) const {
    return std::span(places).subspan(cell * columns(), columns());
  }
  CellTable with_columns(const Ints& chosen) const;
  /// If each column is one channel of a feature map at the row's own cell: those channels.
  std::optional<Ints> channels() const;
};

/// Writes a decode again for some cells alone. It follows each element back through the decode's own nodes, so it
/// knows no family of heads.
class CellDecode {
 public:
  CellDecode(const TracedGraph& traced, Builder& builder, Size level, const std::string& cells,
             const std::set<const Node*>& dense)
      : traced_(traced),
        build_(builder),
        level_(level),
        cells_(cells),
        patches_(traced, builder, level, cells, dense) {}

  /// [chosen cells, columns]: those rows of the table, with the tensor's values in place of its places.
  std::string rows(const std::string& tensor, const CellTable& table);

 private:
  std::string distinct_rows(const std::string& tensor, const CellTable& table);
  std::string constant_rows(const std::string& tensor, const CellTable& table);
  std::string joined_rows(const std::vector<Operand>& parts, std::int64_t cells);
  std::string softmax_rows(const Node& softmax, const CellTable& table);
  std::string reduced_rows(const Node& node, const CellTable& table);
  std::string columns_of(const std::string& rows, std::int64_t width, const Ints& chosen);

  const TracedGraph& traced_;
  Builder& build_;
  Size level_;
  std::string cells_;
  CellPatches patches_;
  std::map<std::pair<std::string, Ints>, std::string> made_;  ///< By the table's first row.
};

}  // namespace detquant
