-- Awkward values of every type, for expressions.txt and queries.txt.
copy (
  select id, g, i::integer as i, b::bigint as b, n::integer as n, d::decimal(10,2) as d, w::decimal(38,4) as w, f::double as f,
         s, u, numeral, moment, day::date as day, t::timestamp as t, t2::timestamp as t2, flag, l::bigint[] as l, j
  from (values
    (1, 'a', 7, 9000000000, 2, 1.25, 12345678901234567890.1234, 2.5, 'Hello, wörld', 'l', '42', '2024-02-29', '2024-01-31', '2024-03-31 02:30:00.000001', '2023-12-31 23:59:59.999999', true, [3, 1, 2], '{"a": {"b": [1, "x"]}, "c": "text"}'),
    (2, 'a', -7, -1, -2, -1.25, -0.5, -3.5, '  padded	 ', ' ', ' -1.5 ', '2024-1-2 3:04', '2023-01-01', '2024-10-27 02:30:00', '2024-10-27 02:30:00', false, [], '{"a": null, "c": 1.5}'),
    (3, 'a', 0, 0, 0, 0, 0, 0, '', '', '1e3', '2024-03-01T10:00:00.123456Z', '2020-12-31', '1969-12-31 23:59:59.5', '1970-01-01', true, [null, 5], '[10, true]'),
    (4, 'b', null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null),
    (5, 'b', 2000, 12, 20, 99999.99, 7, 1e-7, 'a,b,,ß%_''"\', ',', 'many', 'soon', '2024-12-30', '2024-02-29 12:00:00', '2025-02-28 13:15:10.25', false, [7, 7], '{"c": "é"}'),
    (6, null, 7, 3, 1, 0.5, 2.5, 123456789.125, 'line
42
', '42', '1_000', '2024-03-01 10:00:00+02:00', '1900-01-01', '2024-07-01 00:00:00', '2024-06-30 23:00:00', null, [1], '"s"'),
    (7, 'c', 1, -9000000000, -20, 10.05, -7.0005, 1e22, 'ÅÄÖ abc ABC 12', 'b', 'TRUE', '2024/03/01', '2024-02-29', '2021-01-03 23:59:00', '2020-01-03 23:59:01', true, [2, 9, 4, 1], 'null')
  ) v(id, g, i, b, n, d, w, f, s, u, numeral, moment, day, t, t2, flag, l, j)
) to 'v.parquet';
copy (select * from (values (1, 'nan'::double, 1.0::double), (2, 'inf', 'nan'), (3, '-inf', 0), (4, 1, null), (5, 'nan', 'nan')) v(id, x, y)) to 'odd.parquet';
copy (
  select 1 as id, 'infinity'::date as day, '-infinity'::timestamp as t, '0044-03-15 (BC)'::date as old, '10:00:00.000001'::time as clock,
         '\x00\xFFa'::blob as bytes, '0b0e3a6e-0d0c-4b1b-8f5e-3d2f6a7c9e01'::uuid as uid, 18446744073709551615::ubigint as huge,
         1.1::float as single, (-128)::tinyint as tiny, {'A b': 1, 'c': ['x', null], 'd': {'e': date '2024-01-01'}} as nest,
         [{'k': 1.50}, null] as items, interval '1 month 2 days 3 seconds' as span, '{"a": 1}'::json as doc
  union all by name select 2 as id
) to 'kinds.parquet';
copy (
  select generate_subscripts(texts, 1) as id, unnest(texts) as s from (select [
    '2024-01-05x', '2024-01-05 25:00', '2024-01-05 10:00:00 PM', '2024-01-05 10:00:00 Europe/Oslo', '2024-01-05 10:00:00 utc',
    '2024-01-05 24:00:00', '2024-01-05 10:00:00 +0200', '2024-01-05 10:00:00.5-0230', '2024-01-05 10', '2024-01-05T', '2024-01/05',
    '2024-01-051', '2024-01-05 10:00+02', '2024-01-05 10:00:00+2', '2024-02-30', '2024-01-05 10:00:60', '10:00:00 PM', '10:00:00+02',
    'Jan  5 2024', '05 January 2024', ' 5 SEP 2024 ', 'Friday, 5.1.69 12:30 am', 'Mon, 31.12.68 1:05 PM', 'Fri, 5.1.24 13:05 PM',
    '20240105', '2024015', '2024-01-05 10:00:00.12', '2024年1月5日'
  ] as texts)
) to 'texts.parquet';
copy (
  select generate_subscripts(docs, 1) as id, unnest(docs) as j from (select [
    '{"a": 12345678.50}', '{"a": 0.0001}', '{"a": 1e3}', '{"a": 1.5e-7}', '{"a": -1e21}', '{"a": "1.50 😀"}', '{"a": 12345678901234567890123}',
    '{"a": {"z": [1e20, -0.0, "1.0E7 \\uD83D\\uDE00 😀\""], "a": null}}'
  ] as docs)
) to 'docs.parquet';
