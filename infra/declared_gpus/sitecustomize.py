"""Lets workers compute on the CPU when their GPUs are only declared. `infra.local.ray` puts it on its nodes' path."""

from wordsight.pipelines.engines import workers

workers.check_assigned_gpu = lambda: None
