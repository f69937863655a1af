"""Pairs of invented business tables. The right matches are model-labelled."""

import pytest

from cuprep import match_schemas

pd = pytest.importorskip("pandas")


def sources(rng, n):
    """By subject: a left name, a right name, and a draw of values, for like and unlike columns."""

    def pick(words):
        return lambda: rng.choice(words.split() if isinstance(words, str) else words, n)

    def normal(mean, spread, digits=0):
        return lambda: rng.normal(mean, spread, n).round(digits)

    def money():
        return rng.lognormal(4, 1, n).round(2)

    def days(span=900):
        return (19_000 + rng.integers(0, span, n)).astype("M8[D]").astype("M8[s]")

    keys = pick([f"C{k:05}" for k in rng.integers(0, 99_999, 80)])
    cities = pick("Oslo Lima Pune Rome Kyiv Bonn Nice Graz Cork Riga Baku Doha")
    airports = pick("JFK LGA EWR SFO LAX ORD ATL DEN SEA BOS MIA IAH")
    grades, counts = pick("low medium high"), lambda: rng.poisson(20, n)
    ordered = days(365)
    return {
        "billing": (
            [("customer_id", "cust_no", keys), ("City", "town", cities)],
            [("paid", "unpaid", money), ("priority", "risk", grades), ("joined", "due", days)],
        ),
        "orders": (
            [("order_qty", "OrderQuantity", counts), ("sku", "article", keys)],
            [
                ("price", "freight", money),
                ("order_date", "ship_date", iter([ordered, ordered + 86_400]).__next__),
                ("num_items", "item_id", lambda: rng.integers(1, 400, n)),
            ],
        ),
        "staff": (
            [("emp_id", "employee_number", keys), ("gender", "Sex", pick("F M"))],
            [
                ("height", "score", normal(170, 10)),
                ("salary", "loan", lambda: 500 * normal(120, 30)()),
                ("insured", "not_insured", pick([0, 1])),
                ("hired", "reviewed", lambda: days(9000)),
            ],
        ),
        "weather": (
            [("temp", "temperature", normal(12, 8, 1)), ("wind_spd", "WindSpeed", counts)],
            [("humidity", "cloudiness", normal(60, 12)), ("rain", "snow", money)],
        ),
        "flights": (
            [("tailnum", "tail_number", keys), ("dep_delay", "departure_delay", normal(9, 30))],
            [("origin", "dest", airports), ("duration", "seats", normal(150, 40))],
        ),
        "laboratory": (
            [("patient_id", "PatientNr", keys), ("hemoglobin", "V7", normal(14, 1.5, 1))],
            [("glucose", "chloride", normal(100, 9)), ("ALT", "AST", normal(30, 8, 1))],
        ),
        "languages": (
            [("Kunde", "client", keys), ("город", "城市", cities)],
            [("Umsatz", "dette", money), ("Raucher", "verheiratet", pick("ja nein"))],
        ),
    }


@pytest.mark.parametrize("n", [200, 1500, 6000])
@pytest.mark.parametrize(
    "subject", ["billing", "orders", "staff", "weather", "flights", "laboratory", "languages"]
)
def test_like_columns_match_and_no_others(rng, subject, n):
    same, different = sources(rng, n)[subject]
    left = pd.DataFrame({name: draw() for name, _, draw in same + different})
    right = pd.DataFrame({name: draw() for _, name, draw in same + different})
    found = match_schemas(left, right)
    assert list(zip(found["left"], found["right"], strict=True)) == [(a, b) for a, b, _ in same]
