"""What every op stands on: settings, dispatch, threads, chunks and the GPU."""
