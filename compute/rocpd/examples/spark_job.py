"""Ranks the kernels of a whole job, and finds the slowest rank of each.

rocpd convert -i out/ -f parquet
spark-submit spark_job.py rocpd-output-data/out_parquet
"""

import sys

from pyspark.sql import SparkSession

QUERY = """
WITH by_rank AS (
    SELECT name, rank, count(*) AS calls, sum(duration_ns) AS ns FROM kernels GROUP BY name, rank
)
SELECT sum(calls) AS calls, sum(ns) AS total_ns, max_by(rank, ns) AS slowest_rank,
    round(max(ns) / avg(ns), 2) AS slowest_to_mean, name
FROM by_rank GROUP BY name ORDER BY total_ns DESC
"""


def main(dataset: str) -> None:
    spark = SparkSession.builder.appName("rocpd kernels").getOrCreate()
    spark.read.parquet(f"{dataset}/kernels").createOrReplaceTempView("kernels")
    spark.sql(QUERY).show(20, truncate=60)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
