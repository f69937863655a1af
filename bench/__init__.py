"""cuprep beside its peers and the hardware limit: one file for each area, over `harness`.

To add a name, describe it once as a `Work`, then give each case a test:

    def test_pca(compare, tables):
        compare(PCA, tables.measurements(2_000_000, 64), Faster(2, "scikit-learn"))

    def test_pca_widely(sweep, tables):
        sweep(PCA, tables.measurements, 2_000_000, 64)
"""
