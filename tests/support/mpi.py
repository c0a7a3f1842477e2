"""Running a program on several ranks, with Debian's Open MPI."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile

from .places import ROOT

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    # Shared memory between the ranks, loopback for the launcher, and no search for anything else.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_osc": "sm",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    # Containers often forbid one process to read another's memory.
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    # hwloc's plugins look for GPUs, which takes a third of a short job's time.
    "HWLOC_PLUGINS_PATH": os.devnull,
    "OPENBLAS_NUM_THREADS": "1",
}


def kill_job(job):
    """Send SIGKILL to the launcher and to its ranks, which have process groups of their own."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(int(name)) == job.pid:
                os.kill(int(name), signal.SIGKILL)


@contextlib.contextmanager
def mpi_job(ranks, command, env=None, cwd=None, mpiexec="mpiexec"):
    """Start `command` and give the `Popen` of mpiexec, with all output in its `stdout`."""
    path = os.pathsep.join(filter(None, [str(ROOT / "tests"), os.environ.get("PYTHONPATH")]))
    # A killed job leaves its files behind, and jobs that start together race for a shared folder.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        own = {"OMPI_MCA_orte_tmpdir_base": folder, "OMPI_MCA_btl_vader_backing_directory": folder}
        launch = [mpiexec, "--oversubscribe", "--bind-to", "none", "-n", ranks]
        with subprocess.Popen(
            [str(word) for word in (*launch, *command)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env=os.environ | ENVIRONMENT | own | {"PYTHONPATH": path} | (env or {}),
            cwd=cwd,
            start_new_session=True,
        ) as job:
            try:
                yield job
            finally:
                if job.poll() is None:
                    kill_job(job)


def run_mpi(ranks, command, status=0, env=None, cwd=None, timeout=120):
    """Run `command` to its end, check the exit status and return the output of all ranks."""
    with mpi_job(ranks, command, env, cwd) as job:
        try:
            output = job.communicate(timeout=timeout)[0]
        except subprocess.TimeoutExpired:
            kill_job(job)
            raise AssertionError(f"no end after {timeout} s:\n{job.communicate()[0]}") from None
    assert job.returncode == status, output
    return output


def run_mpi_python(ranks, script, *arguments, **options):
    """Run a script, which can import `support`. An exception on one rank ends the job."""
    return run_mpi(ranks, [sys.executable, "-m", "mpi4py", script, *arguments], **options)
