"""The peers' side of Trips and Clicks: fill and scale the numbers, and encode the text.

Where a library chooses the type of its codes or indicators, it is not charged for a cast.
"""

from dataclasses import dataclass

import numpy as np
from sklearn import compose, decomposition, impute, pipeline, preprocessing

from bench.harness.arrays import library
from bench.harness.libraries import pl
from bench.jobs.pipelines import ORDINAL
from bench.jobs.tables import held_in, numbers_and_text


@dataclass
class OnPolars:
    """Converts another library's table to polars, and the result back again."""

    fill: str
    one_hot: bool

    def fit_transform(self, table):
        frame = held_in("polars", table)
        self.numbers, self.text = numbers_and_text(frame)
        return held_in(library(table), self.learn_and_apply(frame))

    def transform(self, table):
        return held_in(library(table), self.apply(held_in("polars", table)))


class Polars(OnPolars):
    def learn_and_apply(self, frame):
        fills = frame.select(getattr(pl.col(self.numbers), self.fill)()).row(0, named=True)
        self.fills = [pl.col(name).fill_null(value) for name, value in fills.items()]
        filled = frame.with_columns(self.fills)
        learnt = filled.select(
            pl.col(self.numbers).mean(),
            pl.col(self.numbers).std(ddof=0).name.suffix(" std"),
            pl.col(self.text).unique().drop_nulls().implode(),
        )
        self.outputs = [
            (pl.col(name) - learnt[name][0]) * (1 / learnt[f"{name} std"][0])
            for name in self.numbers
        ]
        for name in self.text:
            self.outputs += self.encoded(name, learnt[name][0])
        return filled.select(self.outputs)

    def apply(self, frame):
        return frame.lazy().with_columns(self.fills).select(self.outputs).collect()

    def encoded(self, name, labels):
        cells = pl.col(name)
        if self.one_hot:
            return [(cells == label).cast(pl.UInt8).alias(f"{name}_{label}") for label in labels]
        codes = cells.cast(pl.Enum(labels), strict=False).to_physical()
        return [codes.cast(pl.Int32).fill_null(-1)]


class PolarsDs(OnPolars):
    def learn_and_apply(self, frame):
        from polars_ds.pipeline import Blueprint

        plan = Blueprint(frame).impute(self.numbers, self.fill).scale(self.numbers, "standard")
        if self.one_hot:
            plan = plan.one_hot_encode(self.text)
        else:
            plan = plan.ordinal_encode(self.text, unknown_value=-1, null_value=-1)
        result, self.pipeline = plan.materialize(return_df=True)
        return result.collect()

    def apply(self, frame):
        return self.pipeline.transform(frame)


class Gators(OnPolars):
    def learn_and_apply(self, frame):
        from gators import encoders, imputers, scalers
        from gators.pipeline import Pipeline

        encoder = encoders.OneHotEncoder if self.one_hot else encoders.OrdinalEncoder
        steps = {
            "fill": imputers.NumericImputer(strategy=self.fill, subset=self.numbers),
            "scale": scalers.StandardScaler(subset=self.numbers),
            "encode": encoder(subset=self.text),
        }
        self.pipeline = Pipeline(steps=list(steps.items()))
        return self.through(self.pipeline.fit_transform, frame)

    def apply(self, frame):
        return self.through(self.pipeline.transform, frame)

    def through(self, method, frame):
        """Gators rounds the fill of integers, codes an unseen label as 0, and null as a label."""
        result = method(frame.cast({pl.Int64: pl.Float64}))
        if self.one_hot:
            return result
        return result.with_columns(pl.col(x) * frame[x].is_not_null() - 1 for x in self.text)


@dataclass
class ScikitLearn:
    """From pandas, since its encoder takes another library's null for a label. Gives an array."""

    fill: str
    one_hot: bool

    def fit_transform(self, table):
        if self.one_hot:
            encoder = preprocessing.OneHotEncoder(sparse_output=False, dtype=np.uint8)
        else:
            encoder = preprocessing.OrdinalEncoder(**ORDINAL)
        self.model = compose.make_column_transformer(
            (_fill_and_scale(self.fill), compose.make_column_selector(dtype_include="number")),
            remainder=encoder,
        )
        return self.model.fit_transform(held_in("pandas", table))

    def transform(self, table):
        return self.model.transform(held_in("pandas", table))


def scikit_learn_chain():
    return pipeline.make_pipeline(_fill_and_scale("mean"), decomposition.PCA(8))


def _fill_and_scale(fill):
    return pipeline.make_pipeline(
        impute.SimpleImputer(strategy=fill), preprocessing.StandardScaler(copy=False)
    )
