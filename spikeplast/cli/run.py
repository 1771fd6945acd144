"""spikeplast run"""

from collections.abc import Sequence
from pathlib import Path

from spikeplast._util.garbage import freeze_survivors, short_collections
from spikeplast.cli.flags import parse_with_protocol, protocol_parser
from spikeplast.protocol.folders import claimed
from spikeplast.protocol.running import run_protocol


def main(arguments: Sequence[str]) -> int:
    parser = protocol_parser("run", "Run a protocol, save its result and print its comparisons.")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="for large networks (default: 1)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="(default: a new folder under results/)")
    parser.add_argument("--overwrite", action="store_true", help="replace the result in DIR")
    parser.add_argument("--check", action="store_true", help="exit 1 if a comparison is a surprise")
    options, protocol, given = parse_with_protocol(parser, arguments)

    with short_collections(), claimed(options.out, protocol.name, options.overwrite) as folder:
        freeze_survivors()
        result = run_protocol(
            protocol,
            given,
            options.quick,
            options.seed,
            options.device,
            folder,
            options.overwrite,
            progress=True,
            threads=options.threads,
        )
    print(f"{result}\n\nSaved in {folder}")
    return 1 if options.check and result.surprises else 0
