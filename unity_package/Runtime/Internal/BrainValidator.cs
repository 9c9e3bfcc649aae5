using System.Linq;
using Unity.MLAgents;
using Unity.MLAgents.Policies;
using UnityEngine;

namespace AbcRl
{
    /// <summary>Checks that a brain is compatible with an agent.</summary>
    static class BrainValidator
    {
        public const string UnsupportedVersionWarning =
            "abcrl cannot read an agent's sensors in this version of ML-Agents, so it cannot check that a brain " +
            "fits, and an agent above another must have Use Child Sensors off. Update the abcrl package.";

        static int _warnedSessionId = -1;

        public static void WarnOnceIfUnsupported(HumanLike agent)
        {
            if (AgentReflection.IsSupported || _warnedSessionId == PlaySession.Id) return;
            _warnedSessionId = PlaySession.Id;
            Debug.LogWarning(UnsupportedVersionWarning, agent);
        }

        /// <summary>An error message that names the brain, the agent and the remedy, or null if compatible.</summary>
        public static string FindError(Brain brain, BehaviorParameters behavior)
        {
            if (brain.Model == null)
                return behavior.BehaviorType == BehaviorType.InferenceOnly
                    ? $"{behavior.name} needs a brain while its Behavior Type is Inference Only."
                    : null;
            var error = (brain.CardAsset != null ? brain.CardAsset.Problem : null) ?? FindShapeError(brain, behavior);
            return error == null ? null : $"{brain.Model.name} cannot play {behavior.name}: {error}";
        }

        /// <summary>A warning if the agent's brain cannot play its Persona, or null.</summary>
        public static string FindPersonaWarning(HumanLike agent)
        {
            var (model, card, name) = (agent.Brain.Model, agent.Brain.Card, agent.Persona);
            if (model == null || name == null) return null;
            var prefix = $"{agent.name} cannot play the persona \"{name}\": {model.name}";
            if (card == null || card.personas.Length == 0) return $"{prefix} has no personas. Clear Persona.";

            var number = card.FindPersonaNumber(name);
            if (number == 0)
                return $"{prefix} has only {string.Join(", ", card.Personas)}." +
                       (card.HasPersonas ? " One of those is drawn for each episode." : "");
            return card.HasPersonas || card.personas.Length == 1 || card.Personas[number - 1] == card.setting.persona
                ? null
                : $"{prefix} has no input for Persona. For a file that has, run: abcrl export RUN --sliders";
        }

        /// <summary>Whether the model selects the actions. False for a trainer, abcrl serve or the heuristic.</summary>
        public static bool IsRunningInference(BehaviorParameters behavior) =>
            behavior.Model != null &&
            (behavior.BehaviorType == BehaviorType.InferenceOnly ||
             behavior.BehaviorType == BehaviorType.Default && !Academy.Instance.IsCommunicatorOn);

        /// <summary>Whether a model with no card has an input for the dial sensor.</summary>
        public static bool IsCardMissing(Brain brain, Agent agent) =>
            brain.Card == null && AgentReflection.GetSensorShapes(agent) is SensorShape[] sensors &&
            ModelSignatureCache.GetSignature(brain.Model).Inputs.ContainsKey(
                $"obs_{sensors.Count(sensor => !SensorNames.Contains(sensor.Name))}");

        /// <summary>An error message if the component's sensors are missing or do not sort last, or null.</summary>
        public static string FindSensorOrderError(Agent agent)
        {
            var names = AgentReflection.GetSensorShapes(agent)?.Select(sensor => sensor.Name).ToArray();
            if (names == null) return null;
            if (!names.Contains(SensorNames.Dial))
                return "the agent was enabled before Human Like was added. Disable the agent and enable it again.";
            var misorderedName = names.SkipWhile(name => name != SensorNames.Dial)
                .FirstOrDefault(name => !SensorNames.Contains(name));
            return misorderedName == null
                ? null
                : $"the sensor {misorderedName} sorts after {SensorNames.Dial}, and Human Like's must come last. " +
                  "Rename it.";
        }

        /// <summary>
        /// An error message if the inference device is a GPU, or null. ML-Agents 3.0.0 to 4.1.0 index the output
        /// tensors without a readback, which throws while their data is on the GPU.
        /// </summary>
        public static string FindDeviceError(BehaviorParameters behavior) =>
            behavior.InferenceDevice is InferenceDevice.ComputeShader or InferenceDevice.PixelShader
                ? $"The Inference Device of {behavior.name} is {behavior.InferenceDevice}. On a GPU device, " +
                  "ML-Agents 3.0.0 to 4.1.0 throw an InvalidOperationException at the first decision of any model. " +
                  "Set it to Burst on Behavior Parameters."
                : null;

        static string FindShapeError(Brain brain, BehaviorParameters behavior)
        {
            var agent = behavior.GetComponent<Agent>();
            if (!(AgentReflection.GetSensorShapes(agent) is SensorShape[] sensors)) return null;
            return FindSensorOrderError(agent) ??
                   ModelSignatureCache.GetSignature(brain.Model)
                       .FindMismatch(sensors, AgentReflection.GetActionLayout(agent), brain.Card);
        }
    }
}
