#include "plan/bind/functions.hpp"

#include <string>

namespace granary::plan {
namespace {

// Each list starts and ends with a space.
bool listed(std::string_view list, std::string_view function) {
  return !function.contains(' ') && list.contains(" " + std::string(function) + " ");
}

}  // namespace

bool is_aggregate(std::string_view function) {
  return is_order_sensitive(function) ||
         listed(
             " approx_count_distinct approx_quantile approx_top_k avg bit_and bit_or bit_xor bitstring_agg bool_and"
             " bool_or corr count count_if count_star countif covar_pop covar_samp entropy favg fsum geomean"
             " geometric_mean histogram histogram_exact json_group_array json_group_object json_group_structure"
             " kahan_sum kurtosis kurtosis_pop mad max mean median min product quantile quantile_cont quantile_disc"
             " regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy"
             " reservoir_quantile sem skewness stddev stddev_pop stddev_samp sum sum_no_overflow sumkahan var_pop"
             " var_samp variance wavg weighted_avg ",
             function);
}

bool is_order_sensitive(std::string_view function) {
  return listed(
      " any_value arbitrary arg_max arg_max_null arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax"
      " argmin array_agg first group_concat last list listagg max_by min_by mode string_agg ",
      function);
}

bool takes_lambda(std::string_view function) {
  return listed(
      " apply array_apply array_filter array_reduce array_transform filter list_apply list_filter list_reduce"
      " list_transform reduce ",
      function);
}

bool hides_unnest(std::string_view function) {
  return listed(" generate_subscripts regexp_split_to_table unlist ", function);
}

bool is_unrepeatable(std::string_view function) {
  return listed(
      " current_catalog current_connection_id current_database current_query current_query_id current_schema"
      " current_schemas current_setting current_transaction_id currval format_type gen_random_uuid get_block_size"
      " getenv getvariable in_search_path json_serialize_plan nextval pg_conf_load_time pg_get_constraintdef"
      " pg_get_viewdef pg_postmaster_start_time pg_sleep random setseed sleep_ms stats txid_current uuid uuidv4 uuidv7"
      " vector_type version write_log ",
      function);
}

bool is_row_generator(std::string_view function) {
  return listed(" generate_series json_each json_tree range repeat repeat_row unnest ", function);
}

}  // namespace granary::plan
