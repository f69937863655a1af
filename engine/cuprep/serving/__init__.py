"""The executors of plans for one row and for ONNX, which share one form: an expression a column."""
