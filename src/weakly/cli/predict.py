"""`weakly predict`."""

from weakly.cli import options, output
from weakly.cli.options import Data, Json, Model, Reading, Scheduler, TableOutput, Trust


@options.reads_tables
def predict(
    model: Model,
    data: Data,
    path: TableOutput,
    reading: Reading,
    trust: Trust = None,
    embedding_model: options.EmbeddingModel = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write DATA's columns, then `predicted` and one `p_<class>` each."""
    from weakly.tables.write import check_output

    check_output(path, [model, data])
    classifier = options.load_model(model, trust, None, embedding_model)
    with options.working(scheduler) as client:
        table = reading.open(data, classifier.predictor_.encoder.kinds, client)
        classifier.write_predictions(table, path)
    if path == "-":
        return
    if as_json:
        output.show_json({"rows": table.height, "classes": classifier.classes_, "output": path})
    else:
        output.say(f"Wrote {table.height:,} predictions to {path}.")
