"""Where runs are carried out: in this process, in worker processes, or on Dask."""
