"""Steps that every model uses: scaling, aliasing and subsampling."""
