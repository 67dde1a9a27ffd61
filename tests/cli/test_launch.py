"""The program under launchers: it starts MPI only when it must, and never leaves a rank waiting."""

import os
import pathlib
import pty
import signal
import subprocess
import time

from support import ProgramTest

PROGRAM = os.environ["LODEMILL"]
LAUNCHER = os.environ["LODEMILL_LAUNCHER"].split()


def rows(flip=0):
    return "x,y\n" + "".join(f"{i % 10},{(i % 10 > 4) ^ flip:d}\n" for i in range(200))


class RanksTest(ProgramTest):
    def launch(self, *words, **how):
        done = subprocess.run(
            [*LAUNCHER, *words], cwd=self.folder, capture_output=True, text=True, timeout=30, **how
        )
        return done.returncode, done.stderr

    def pair(self, first, second, folders=(".", ".")):
        calls = [
            ["-wdir", self.folder / folder, PROGRAM, *call.split()]
            for call, folder in zip((first, second), folders, strict=True)
        ]
        return self.launch("1", *calls[0], ":", "-n", "1", *calls[1])

    def test_ranks_with_different_calls_end_with_one_error(self):
        self.write("s.csv", rows())
        for more, words in [
            ("--nope", "--nope"),
            ("--output p", "differ in --output"),
            ("--test s.csv", "differ in --test"),
            ("--loader stream", "differ in --loader"),
            ("--help", "differ in the command"),
        ]:
            calls = ["tree s.csv", f"tree s.csv {more}"]
            for order in (calls, calls[::-1]):
                status, message = self.pair(*order)
                self.assertEqual((status, message.count("lodemill: ")), (2, 1), message)
                self.assertIn(words, message)
        self.assertIn("the command", self.pair("tree s.csv", "svm s.csv")[1])
        self.assertEqual(self.pair("tree s.csv --threads 1", "tree ./s.csv --threads 2")[0], 0)

    def test_files_of_one_name_and_size_must_have_one_content(self):
        for flip, folder in [(0, "a"), (0, "copy"), (1, "b")]:
            (self.folder / folder).mkdir()
            self.write(f"{folder}/s.csv", rows(flip))
            self.write(f"{folder}/t.csv", rows())
            self.run_program("tree", f"{folder}/s.csv", "--model", f"{folder}/m.json")
        for call in ["tree s.csv", "svm s.csv", "predict m.json t.csv", "tree t.csv --test s.csv"]:
            self.assertEqual(self.pair(call, call, ("a", "copy"))[0], 0)
            status, message = self.pair(call, call, ("a", "b"))
            self.assertEqual(status, 1, call)
            self.assertIn("differs from rank to rank", message)

    def test_a_failed_call_to_mpi_on_one_rank_ends_the_job(self):
        self.write("s.csv", rows())
        for call, function, countdown in [
            ("som s.csv", "MPI_Allreduce", 90),
            ("tree s.csv", "MPI_Isend", 1),
            ("sgd s.csv --sync stale", "MPI_Isend", 9),
        ]:
            fault = [f"FAIL_FUNCTION={function}", f"FAIL_COUNTDOWN={countdown}"]
            preload = ["env", f"LD_PRELOAD={os.environ['LODEMILL_FAULTS']}", *fault]
            status, message = self.launch("2", *preload, PROGRAM, *call.split(), "--model", "m")
            self.assertNotEqual(status, 0, call)
            self.assertIn("MPI started for threads", message)
            self.assertFalse((self.folder / "m").exists())


class StartTest(ProgramTest):
    def starts_mpi(self, variables, *flags, terminal=False):
        """Open MPI cannot start with a component that does not exist."""
        environment = {**os.environ, "OMPI_MCA_pml": "absent"}
        environment.update(word.split("=") for word in variables.split())
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        done = subprocess.run(
            [PROGRAM, *flags, "--version"],
            env=environment,
            capture_output=True,
            start_new_session=True,
            preexec_fn=(lambda: os.close(os.open(os.ttyname(ends[1]), os.O_RDWR)))
            if terminal
            else None,
            timeout=30,
        )
        return done.returncode != 0

    def test_mpi_starts_only_for_several_tasks(self):
        step = "SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=4"
        for variables in [
            "",
            step,
            f"{step} SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0",
            "PMI_RANK=0 PMI_SIZE=1",
            "OMPI_COMM_WORLD_SIZE=1",
        ]:
            self.assertFalse(self.starts_mpi(variables), variables)
        for variables in [
            f"{step} SLURM_STEP_NUM_TASKS=4",
            f"{step} SLURM_STEP_NUM_TASKS=1 PMI_SIZE=2 MPI_LOCALNRANKS=2",
            "PMI_PORT=1 PMI_ID=0",
            "ALPS_APP_PE=0",
        ]:
            self.assertTrue(self.starts_mpi(variables), variables)
            self.assertFalse(self.starts_mpi(variables, "--no-mpi"), variables)
        self.assertTrue(self.starts_mpi("", "--mpi"))
        shell = f"{step} SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1 PMI_SIZE=4"
        self.assertFalse(self.starts_mpi(shell, terminal=True))
        self.assertTrue(self.starts_mpi(shell))

    def test_the_slurm_job_requeues_itself_when_it_is_warned(self):
        script = pathlib.Path(__file__).parents[2] / "examples/job.sbatch"
        self.assertIn("#SBATCH --signal=B:USR1@", script.read_text())
        for name, body in [("srun", "touch running; sleep 3"), ("scontrol", 'echo "$@" >asked')]:
            self.write(name, f"#!/bin/sh\n{body}\n")
            (self.folder / name).chmod(0o755)
        path = f"{self.folder}:{os.environ['PATH']}"
        variables = {"PATH": path, "SLURM_JOB_ID": "17", "SLURM_CPUS_PER_TASK": "1"}
        with subprocess.Popen(["bash", script, "a.csv"], cwd=self.folder, env=variables) as job:
            while not (self.folder / "running").exists():
                time.sleep(0.01)
            job.send_signal(signal.SIGUSR1)
        self.assertEqual(self.read("asked"), "requeue 17\n")
