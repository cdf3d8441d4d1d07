"""Install conda-forge packages into a folder. Usage: conda_forge.py FOLDER REQUIREMENT..."""

import asyncio
import sys

import rattler


async def install(prefix: str, requirements: list[str]) -> None:
    host = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], requirements, virtual_packages=host)
    await rattler.install(packages, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(sys.argv[1], sys.argv[2:]))
