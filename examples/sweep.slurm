#!/usr/bin/env bash
# Spreads a sweep over a Slurm cluster, and merges it when every shard has ended.
# Usage: sweep.slurm SHARDS SWEEP-ARGUMENTS...
# sbatch takes the partition, account and time limit from its SBATCH_* variables.
set -euo pipefail
shards=$1
shift
sweep=$(printf '%q ' warpsched sweep --jobs 1 "$@")
array=$(sbatch --parsable --array "1-$shards" <<END
#!/usr/bin/env bash
$sweep --shard \$SLURM_ARRAY_TASK_ID/$shards
END
)
# Whatever a failed shard left undone is run here.
sbatch --dependency "afterany:${array%%;*}" <<END
#!/usr/bin/env bash
$sweep
END
