import numpy as np

from abcrl.rollout.step_batch import StepBatch
from abcrl.rollout.step_processor import StepProcessor
from penalties.method_factory import make_penalty_method


def make_step_batch(episode_steps, done=False):
    """A reward of 1 follows each decision."""
    episode_step = np.array(episode_steps)
    zeros = np.zeros(len(episode_step), np.int64)
    return StepBatch.from_columns([zeros] * len(StepBatch._fields))._replace(
        episode_step=episode_step,
        done=(episode_step == episode_step[-1]) & done,
        reward=np.ones(len(episode_step)),
        events=np.zeros((len(episode_step), 0)),
        conditioning=np.ones((len(episode_step), 2)),
        continuous=np.zeros((len(episode_step), 0)),
        discrete=zeros[:, None],
    )


def test_step_processor_scores_only_full_windows_after_mode_change():
    processor = StepProcessor(make_penalty_method(), [], max_steps=1200)
    processor.process_steps(make_step_batch(range(6), done=True), learning=True)
    processor.process_steps(make_step_batch(range(70)), learning=True)
    assert processor.score_window.episodic
    processed = processor.process_steps(make_step_batch(range(70, 101)), learning=True)
    assert processor.score_window.decision_count == 20
    assert processed.scored_results.score.tolist() == [20, 20]
