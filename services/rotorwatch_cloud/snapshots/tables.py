"""The tables of snapshots and runs. A change here needs a revision in `store/migrations/versions`."""

from sqlalchemy import BigInteger, Double, Integer, LargeBinary, Table, Text, UniqueConstraint

from rotorwatch_cloud.store.schema import Json, _key, _required, _table, metadata

snapshots = _table(
    "snapshots",
    _required("machine_id", BigInteger),
    _required("kind", Text),
    _required("key", Text),
    _required("at", Double),
    _required("first_at", Double),
    _required("last_at", Double),
    _required("received_at", Double),
    _required("captures", Integer),
    _required("bytes", Integer),
    _required("baselines", Json),
    _required("content", LargeBinary),
    UniqueConstraint("machine_id", "kind", "key"),
)
capture_requests = Table("capture_requests", metadata, _key("machine_id"), _required("at", Double))
# What each edge has uploaded in the present hour.
upload_rates = Table(
    "upload_rates", metadata, _key("edge_id"), _required("hour", Double), _required("bytes", BigInteger)
)
# A start or stop is the parts that share `began_at`. Their steps name points by id, so a renaming keeps them.
run_parts = Table(
    "run_parts",
    metadata,
    _key("machine_id"),
    _key("began_at", Double),
    _key("first_at", Double),
    _required("last_at", Double),
    _required("first_rpm", Double),
    _required("last_rpm", Double),
    _required("steps", Json),
)
