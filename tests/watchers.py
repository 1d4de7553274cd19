"""Callbacks for tests. They suit scikit-learn 1.9 and 1.10 alike."""

from sklearn import callback


class Recorder(callback.FitCallback):
    """Notes every hook, and asks to stop at the end of the `n`-th task named `stop_at`."""

    def __init__(self, stop_at=None, n=1):
        self.stop_at, self.n, self.events = stop_at, n, []

    def setup(self, estimator, context):
        self.events.append(("setup", context.task_name))

    def teardown(self, estimator, context):
        self.events.append(("teardown", context.task_name))

    def on_fit_task_begin(self, estimator, context):
        self.events.append(("begin", context.task_name))

    def on_fit_task_end(self, estimator, context):
        self.events.append(("end", context.task_name))
        return context.task_name == self.stop_at and self.count(self.stop_at) == self.n

    def count(self, task_name):
        return self.events.count(("end", task_name))

    def is_well_nested(self):
        open_tasks = []
        for hook, name in self.events:
            if hook in ("setup", "begin"):
                open_tasks.append(name)
            elif not open_tasks or open_tasks.pop() != name:
                return False
        return not open_tasks


class Collector(Recorder):
    """Also keeps the models so far."""

    def __init__(self, stop_at=None, n=1):
        super().__init__(stop_at, n)
        self.models = []

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if fitted_estimator is not None:
            self.models.append(fitted_estimator)
        return super().on_fit_task_end(estimator, context)


class Propagated(Recorder, getattr(callback, "AutoPropagatedCallbackMixin", object)):
    max_propagation_depth = None
