"""The example notebook runs, and each result shows itself."""

import shutil

import nbclient
import nbformat


def test_the_notebook_runs_and_shows_its_results(checkout, tmp_path):
    folder = shutil.copytree(checkout / "examples" / "shapes", tmp_path / "shapes")
    notebook = nbformat.read(folder / "tour.ipynb", as_version=4)
    messages = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            messages.append(str(message["content"].get("data")))
            return super().process_message(message, *rest)

    Client(notebook, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output["data"] for output in outputs if output["output_type"] == "execute_result"]
    pages = "".join(data.get("text/html", "") for data in shown)
    assert sum("image/jpeg" in data for data in shown) == 2
    for part in ("Checked", "<table>", "Accuracy against time", "Error along the layers"):
        assert part in pages
    assert any("<progress" in message for message in messages)
    assert "<progress" not in str(outputs)
