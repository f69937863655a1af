"""One job from Parquet to Parquet, in a process of its own, which prints its time and memory.

python -m bench.jobs.files CONTENDER JOB SAMPLE SOURCE DESTINATION MEMORY_LIMIT
"""

import json
import re
import sys
import time
from functools import partial
from pathlib import Path

import polars as pl

FILLS = {"Trips": "median", "Clicks": "mean"}


def names_in(source):
    schema = pl.scan_parquet(source).collect_schema()
    text = [name for name, dtype in schema.items() if dtype == pl.String]
    return [name for name in schema if name not in text], text


def with_cuprep(job, source, destination, limit, scan=pl.scan_parquet):
    import cuprep
    from bench.jobs import pipelines

    made = cuprep.AutoPreprocessor if job == "Auto" else getattr(pipelines, job.lower())
    with cuprep.config_context(memory_limit=limit):
        result = made().fit_transform(scan(source))
        (pl.scan_arrow_c_stream(result) if scan is str else result).sink_parquet(destination)


def with_polars(job, source, destination, limit):
    frame, (numbers, text) = pl.scan_parquet(source), names_in(source)

    def row(query):
        return query.collect(engine="streaming").row(0, named=True)

    labels = pl.col(text).drop_nulls().unique().sort().implode()
    found = row(frame.select(getattr(pl.col(numbers), FILLS[job])(), labels))
    filled = frame.with_columns(pl.col(x).fill_null(found[x]) for x in numbers)
    cells = pl.col(numbers).cast(pl.Float64)
    stats = row(filled.select(cells.mean(), cells.std(0).name.suffix(" std")))
    outputs = [(pl.col(x) - stats[x]) / stats[f"{x} std"] for x in numbers]
    for x in text:
        if job == "Trips":
            outputs += [(pl.col(x) == y).cast(pl.UInt8).alias(f"{x}_{y}") for y in found[x]]
        else:
            outputs.append(
                pl.col(x).cast(pl.Enum(found[x])).to_physical().cast(pl.Int32).fill_null(-1)
            )
    filled.select(outputs).sink_parquet(destination)


def with_duckdb(job, source, destination, limit):
    """Its exact median holds every cell, and cannot spill, so it gets no limit."""
    import duckdb

    db, (numbers, text) = duckdb.connect(), names_in(source)
    db.read_parquet(f"{source}/*.parquet").create_view("t")
    fills = db.sql(f"select {', '.join(f'{FILLS[job]}({x})' for x in numbers)} from t").fetchall()[
        0
    ]
    filled = [f"coalesce({x}, {fill!r}::double)" for x, fill in zip(numbers, fills, strict=True)]
    stats = db.sql(f"select {', '.join(f'[avg({x}), stddev_pop({x})]' for x in filled)} from t")
    kind = "float" if job == "Trips" else "double"
    outputs = [
        f"(({cell} - {mean!r}::double) / {deviation!r}::double)::{kind} as {x}"
        for x, cell, (mean, deviation) in zip(numbers, filled, stats.fetchall()[0], strict=True)
    ]
    for x in text:
        labels = f"select distinct {x} from t where {x} is not null order by {x}"
        if job == "Trips":
            outputs += [f"({x} = '{y}')::utinyint as {x}_{y}" for (y,) in db.sql(labels).fetchall()]
        else:
            db.sql(f"create type of_{x} as enum ({labels})")
            outputs.append(f"coalesce(enum_code({x}::of_{x})::integer, -1) as {x}")
    db.sql(f"select {', '.join(outputs)} from t").write_parquet(destination, compression="zstd")


def peak_bytes():
    """The pages of files that a library maps count too."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


CONTENDERS = {
    "cuprep": with_cuprep,
    "cuprep, from a path": partial(with_cuprep, scan=str),
    "polars": with_polars,
    "DuckDB": with_duckdb,
}

if __name__ == "__main__":
    contender, job, sample, source, destination, limit = sys.argv[1:]
    run = CONTENDERS[contender]
    run(job, sample, destination, float(limit))  # which imports, and loads the kernels
    start = time.perf_counter()
    run(job, source, destination, float(limit))
    print(json.dumps([time.perf_counter() - start, peak_bytes()]))
