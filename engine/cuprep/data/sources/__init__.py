"""Tables whose rows come in batches, and the lazy results made from them."""
