"""RecTools as a peer. It pins NumPy below 2, so all but `launch` runs in the environment that `script` declares."""
