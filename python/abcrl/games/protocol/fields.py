"""The field numbers of the messages that are read and written in bulk."""

from mlagents_envs.communicator_objects.agent_action_pb2 import AgentActionProto as Action
from mlagents_envs.communicator_objects.agent_info_pb2 import AgentInfoProto as Agent
from mlagents_envs.communicator_objects.header_pb2 import HeaderProto as Header
from mlagents_envs.communicator_objects.observation_pb2 import ObservationProto as Observation
from mlagents_envs.communicator_objects.unity_input_pb2 import UnityInputProto as Input
from mlagents_envs.communicator_objects.unity_message_pb2 import UnityMessageProto as Message
from mlagents_envs.communicator_objects.unity_output_pb2 import UnityOutputProto as Output
from mlagents_envs.communicator_objects.unity_rl_input_pb2 import UnityRLInputProto as RlInput
from mlagents_envs.communicator_objects.unity_rl_output_pb2 import UnityRLOutputProto as RlOutput

HEADER = Message.HEADER_FIELD_NUMBER
STATUS = Header.STATUS_FIELD_NUMBER
KEY, VALUE = 1, 2  # of a map's entry
ITEM = 1  # of a message that only wraps a list

# From the game
OUTPUT = Message.UNITY_OUTPUT_FIELD_NUMBER
RL_OUTPUT = Output.RL_OUTPUT_FIELD_NUMBER
INITIALIZATION = Output.RL_INITIALIZATION_OUTPUT_FIELD_NUMBER
AGENTS = RlOutput.AGENTINFOS_FIELD_NUMBER
OUTPUT_SIDE_CHANNEL = RlOutput.SIDE_CHANNEL_FIELD_NUMBER
REWARD = Agent.REWARD_FIELD_NUMBER
DONE = Agent.DONE_FIELD_NUMBER
INTERRUPTED = Agent.MAX_STEP_REACHED_FIELD_NUMBER
ID = Agent.ID_FIELD_NUMBER
MASK = Agent.ACTION_MASK_FIELD_NUMBER
OBSERVATIONS = Agent.OBSERVATIONS_FIELD_NUMBER
GROUP_ID = Agent.GROUP_ID_FIELD_NUMBER
GROUP_REWARD = Agent.GROUP_REWARD_FIELD_NUMBER
FLOATS = Observation.FLOAT_DATA_FIELD_NUMBER

# From the trainer
INPUT = Message.UNITY_INPUT_FIELD_NUMBER
RL_INPUT = Input.RL_INPUT_FIELD_NUMBER
ACTIONS = RlInput.AGENT_ACTIONS_FIELD_NUMBER
COMMAND = RlInput.COMMAND_FIELD_NUMBER
INPUT_SIDE_CHANNEL = RlInput.SIDE_CHANNEL_FIELD_NUMBER
CONTINUOUS = Action.CONTINUOUS_ACTIONS_FIELD_NUMBER
DISCRETE = Action.DISCRETE_ACTIONS_FIELD_NUMBER
