"""How work gets done: digests, the store, threads, clusters and compiled kernels."""

from core.runtime.context import cached, current, in_session, remembered, stage, streaming
from core.runtime.digests import HasDigest, as_paths, digest
from core.runtime.files import atomic, temporary, write_bytes, write_json
from core.runtime.state import Arrays, flatten, flatten_fields, rebuild, rebuild_fields
from core.runtime.workers import distributed_map, one_thread_each, parallel_map
