#!/bin/bash
# A Slurm job that trains a network, and goes on from its checkpoint when it is started again.
# It is untried on a real cluster: adapt the sizes, and `--mpi` to your site's MPI.
#
#     sbatch examples/job.sbatch train.csv

#SBATCH --job-name=lodemill
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --requeue

set -euo pipefail

srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  lodemill bp "$1" --hidden 1024,1024 --batch 4096 --epochs 200 \
  --threads "$SLURM_CPUS_PER_TASK" --checkpoint state.bin --resume --model network.json
