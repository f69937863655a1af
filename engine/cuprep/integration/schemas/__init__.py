"""The evidence that `match_schemas` weighs."""
