"""The namesakes' tests that may fail under `accelerate`, by reason.

Each of `DIFFERENCES` is in the manual: docs/differences.md, and the pages that it links to.
"""

LEFT_OUT = {
    "exact wording": """
        test_quantile_transform_sparse_ignore_zeros test_yeo_johnson_inverse_transform_warning
        test_same_min_max test_redundant_bins test_percentile_numeric_stability
        test_one_hot_encoder_inverse_transform_raise_error_with_unknown
        test_ohe_handle_unknown_warn test_ohe_drop_first_handle_unknown_ignore_warns
        test_ohe_drop_if_binary_handle_unknown_ignore_warns test_ohe_drop_first_explicit_categories
        test_onehotencoder_handle_unknown_warn_maps_to_infrequent
        test_ohe_unknown_warning_mixed_infrequent_columns test_use_regression_target
        test_target_encoder_shuffle_random_state_deprecated
        test_imputation_deletion_warning_feature_names test_kmeans_verbose
        test_kmeans_warns_less_centers_than_unique_points test_relocating_with_duplicates
        test_n_neighbors_attribute test_novelty_errors test_lof_error_n_neighbors_too_large
        test_select_kbest_zero test_invalid_k test_no_feature_selected
    """,
    "private names": """
        test_pca_svd_solver_auto test_kmeans_init_auto_with_initial_centroids test_n_init_auto
        test_kmeans_tol_scaled_by_mean_feature_variance test_kmeans_blas_limited_in_openmp_loop
        test_lof test_unsupervised_inputs test_auto_algorithm
    """,
}

DIFFERENCES = {
    "a spread is zero only within rounding": "test_standard_scaler_near_constant_features",
    "weights may be a table": "test_raises_value_error_if_sample_weights_greater_than_1d",
    "a sparse matrix's quantiles use every row": "test_quantile_transform_subsampling",
    "lambdas agree to six digits": "test_power_transformer_2d test_missing_value_handling",
    "an empty column has a lambda of 1": "test_power_transformer_box_cox_raise_all_nans_col",
    "a tied value has its own bin, and narrow bins stay": """
        test_fit_transform_n_bins_array test_kbinsdiscretizer_effect_sample_weight
        test_quantile_ties_at_max test_near_constant_feature
    """,
    "None and NaN are one category": """
        test_one_hot_encoder_custom_feature_name_combiner test_one_hot_encoder_categories
        test_one_hot_encoder_drop_manual test_ohe_missing_values_get_feature_names
    """,
    "categories may come in any order": "test_one_hot_encoder_unsorted_categories",
    "the imputers take more types and markers, and keep a column's type": """
        test_imputation_const_mostf_error_invalid_types test_inconsistent_dtype_X_missing_values
        test_simple_impute_pd_na test_simple_imputer_constant_fill_value_casting
        test_knn_imputer_default_with_invalid_input
    """,
    "every solver is exact, and takes every input and n_components": """
        test_sparse_pca_solver_error test_pca_validation test_n_components_none
        test_n_components_mle_error test_warning_elkan_1_cluster test_neighbors_metrics
    """,
    "whitening does not change the score": "test_pca_score",
    "all tied rows are neighbours in LOF": "test_lof_values test_lof_duplicate_samples",
    "ties go to the earlier row": "test_k_and_radius_neighbors_duplicates",
    "with no row in danger, all are seeds": "test_borderline_smote_no_in_danger_samples",
    "random draws differ": """
        test_kmeans_smote test_sample_regular test_sample_regular_half test_sample_regular_with_nn
        test_ada_fit_resample test_ada_fit_resample_nn_obj test_ros_fit_resample
        test_random_over_sampler_equivalence_shrinkage test_sample_regular_pass_smote_enn
        test_validate_estimator_init test_validate_estimator_default test_rus_fit_resample
        test_rus_fit_resample_half
    """,
}
