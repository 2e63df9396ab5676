"""Worker processes on this machine or on a Dask cluster, and the one way to spread work over them."""
