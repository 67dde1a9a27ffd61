#!/bin/bash
# A Slurm job that trains a network. Shortly before its time limit it puts itself back in the queue,
# and then goes on from its checkpoint. It is untried on a real cluster: adapt the sizes, and `--mpi`
# to your site's MPI.
#
#     sbatch examples/job.sbatch train.csv

#SBATCH --job-name=lodemill
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --requeue
#SBATCH --signal=B:USR1@120
#SBATCH --open-mode=append

set -euo pipefail

# --requeue only allows this: Slurm itself requeues after a node's failure or preemption, but not at
# the time limit.
trap 'scontrol requeue "$SLURM_JOB_ID"' USR1

# In the background, since the shell runs a trap only between commands or within `wait`.
srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  lodemill bp "$1" --hidden 1024,1024 --batch 4096 --epochs 200 \
  --threads "$SLURM_CPUS_PER_TASK" --checkpoint state.bin --resume --model network.json &
wait $!
