"""Long synthetic histories, made quickly: minutely summaries of 12 points, with noise in every number."""

import copy
import random
import zlib

import numpy as np
import orjson
import sqlalchemy as sql

from rotorwatch.verdicts.reading import Orbit, Vector
from rotorwatch_cloud.history import columns
from rotorwatch_cloud.history.block import SPAN_S
from rotorwatch_cloud.history.packing import WEEK_S
from rotorwatch_cloud.store import dialect, partitions, schema
from rotorwatch_edge.reporting.tally import rounded
from tests.benchmarks.cloud_throughput import POINTS, USUAL
from tests.cloud.rig import verdict

SPAN_REPORTS = int(SPAN_S // 60)


def noisy_summary(edge, at, chance=random):
    """Amplitudes scatter by 3 to 20 % and phases by 3 to 15 degrees, rounded as an edge rounds them."""

    def about(size, share):
        return rounded(size * chance.lognormvariate(0, share))

    rpm, count, points = rounded(chance.gauss(6000, 5), 5), chance.randint(185, 189), []
    for index in range(POINTS):
        size = 12 + 1.7 * index
        measured = {
            "count": count,
            "counts": {"healthy": count},
            "overall_mean": about(0.9 * size, 0.03),
            "one_x": Vector(about(0.7 * size, 0.03), round(chance.gauss(30 * index, 3) % 360, 1)),
            "two_x": Vector(about(0.1 * size, 0.2), round(chance.gauss(211, 15) % 360, 1)),
            "orbit": Orbit(about(0.6 * size, 0.03), about(0.1 * size, 0.2), "forward"),
            "gap_v": about(-9.8, 0.005),
        }
        points.append(verdict(f"P{index}", level=about(size, 0.05), rpm=rpm, **USUAL | measured))
    return edge.report(at + chance.randrange(300_000) / 1e6, *points)


def copy_rows(db, table, times, changes, where="true"):
    """Copies of the rows for n from `times` down to 1, with SQL expressions for some columns."""
    names = [name for name in table.c.keys() if name != "id" or name in changes]  # noqa: SIM118
    db.exec_driver_sql(
        f"CREATE TEMP TABLE seed AS SELECT * FROM {table.name} WHERE {where};"
        f"INSERT INTO {table.name} ({', '.join(names)}) SELECT {', '.join(changes.get(n, n) for n in names)} "
        f"FROM generate_series({times}, 1, -1) n, LATERAL (SELECT * FROM seed WHERE n > 0 OFFSET 0) s;"
        "DROP TABLE seed"
    )


def repeat_plain(db, tables, times, every_s, where):
    """Reports and readings again and again, back through time, interleaved as they would arrive."""
    earlier = {name: f"{name} - {every_s} * n" for name in ("measured_at", "received_at")}
    copy_rows(db, tables["reports"], times, earlier | {"id": "md5(id || n)::uuid::text"}, where)
    for index in tables["readings"].indexes:
        index.drop(db)
    copy_rows(
        db, tables["readings"], times, earlier | {"report_id": "md5(report_id || n)::uuid::text"}, where
    )
    for index in tables["readings"].indexes:
        index.create(db)


class BlockMaker:
    """Blocks like one that was really packed, with its levels but their own points, times and ids."""

    OWN = "uuid", "first_id", "measured_at", "received_at", "point_id"

    def __init__(self, content):
        self._model, self._writer = columns.Columns(content), columns._Writer()
        self._trees = self._nodes(
            self._writer, {n: self._model.take(n) for n in self._model._trees if n not in self.OWN}
        )
        self._times = np.array(self._model.take("measured_at")) % SPAN_S

    @staticmethod
    def _nodes(writer, named):
        return {name: [len(values), writer.node(values)] for name, values in named.items()}

    def make(self, point_ids, span, first_id, id_step):
        writer, chance = copy.copy(self._writer), np.random.default_rng(first_id)
        writer.offsets, count = dict(writer.offsets), len(self._times)
        times = np.round(span + self._times, 6)
        own = {
            "uuid": chance.integers(-(2**63), 2**63, (count, 2)).tolist(),
            "first_id": (first_id + id_step * np.arange(count)).tolist(),
            "measured_at": times.tolist(),
            "received_at": (times + chance.random(count)).tolist(),
            "point_id": np.repeat(point_ids, count).tolist(),
        }
        trees = orjson.dumps(self._trees | self._nodes(writer, own))
        packed = zlib.compress(b"".join([trees, *writer.offsets]))
        return columns._HEADER.pack(columns.FORMAT, len(trees)) + packed, float(times[0]), float(times[-1])


def add_blocks(cloud, content, machine_ids, spans):
    """For each machine, a block of each span. Their readings' ids are beyond any plain row's."""
    maker, key = BlockMaker(content), 10**6
    with cloud.read() as db:
        query = sql.select(schema.points.c.id).order_by(schema.points.c.id)
        point_ids = {m: db.scalars(query.where(schema.points.c.machine_id == m)).all() for m in machine_ids}
    stride = len(machine_ids) * POINTS
    for turn, span in enumerate(spans):
        week, entries, contents = int(span // WEEK_S), [], []
        for place, (machine_id, own) in enumerate(point_ids.items()):
            first_id = 10**9 + turn * SPAN_REPORTS * stride + place * POINTS
            made, first_at, last_at = maker.make(own, span, first_id, stride)
            tags, key = "".join(f" {point}:sh:;" for point in own), key + 1
            context = {str(point): (6001.3, -9.812) for point in own}
            hourly = schema.to_json([(last_at - 3600 * n, None, context) for n in range(6)])
            extent = first_at, last_at, last_at, week, SPAN_REPORTS * POINTS
            entries.append((key, machine_id, *extent, tags, False, hourly))
            contents.append((week, key, made))
        with cloud.write() as tx:
            partitions.ensure(tx.db, schema.block_contents, week)
            dialect.append(tx.db, schema.blocks, schema.blocks.c.keys(), entries)
            dialect.append(tx.db, schema.block_contents, schema.block_contents.c.keys(), contents)
    with cloud.write() as tx:
        dialect.upsert(
            tx.db, schema.packed, [{"machine_id": m, "before": spans[-1] + SPAN_S} for m in machine_ids]
        )


def bytes_of(db, *tables):
    """With their indexes, partitions and values stored out of line."""
    query = sql.text(
        "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relname ~ :names"
    )
    return int(db.scalar(query, {"names": rf"^({'|'.join(tables)})(_part_\d+)?$"}))
