"""cuprep beside its peers and the hardware limit.

`works/` describes each public name once, as a `Work`, and enters it for the sweep as a `Subject`.
`test_sweep.py` runs every subject on every variation of a table. The other tests hold a work to a
target of its own, on the CPU or a GPU:

    def test_pca(compare, tables):
        compare(PCA, tables.measurements(2_000_000, 64), Faster(2, "scikit-learn"))
"""
