using System.Collections.Generic;
using System.Linq;

namespace AbcRl
{
    /// <summary>One of an agent's sensors.</summary>
    readonly struct SensorShape
    {
        public readonly string Name;
        public readonly int[] Dimensions;

        public SensorShape(string name, int[] dimensions) => (Name, Dimensions) = (name, dimensions);
    }

    /// <summary>A model's inputs and action outputs, and their compatibility with an agent.</summary>
    sealed class ModelSignature
    {
        const string VectorInputName = "vector_observation";

        /// <summary>ML-Agents' model version: 2 or 3, or 0 for some other kind of model.</summary>
        public int Version;

        /// <summary>Input shapes by name, without the batch axis. -1 is a dynamic axis.</summary>
        public Dictionary<string, int[]> Inputs = new Dictionary<string, int[]>();

        /// <summary>
        /// Null if the model has no action shape outputs. Version 2 has only the sum of branch sizes.
        /// </summary>
        public ActionLayout Actions;

        /// <summary>Version 2 concatenates all vector sensors into one input, sized without the component's.</summary>
        public bool ConcatenatesVectors => Version == 2;

        /// <summary>The first mismatch with an agent's sorted sensors and its actions, or null.</summary>
        public string FindMismatch(IReadOnlyList<SensorShape> sensors, ActionLayout actions, Card card)
        {
            if (Version != 2 && Version != 3)
                return "it is not an ML-Agents brain. Use an .onnx file that mlagents-learn wrote.";
            var error = FindObservationMismatch(sensors, card) ?? FindActionMismatch(actions);
            return error == null ? null : $"{error}. Use a brain that was trained on this agent.";
        }

        string FindObservationMismatch(IReadOnlyList<SensorShape> sensors, Card card)
        {
            var sensorsByInput = ConcatenatesVectors ? MapVersion2Inputs(sensors) : MapVersion3Inputs(sensors);
            var observationInputs =
                Inputs.Where(input => input.Key.StartsWith("obs_") || input.Key.Contains("_observation"));
            foreach (var input in observationInputs)
            {
                if (!sensorsByInput.TryGetValue(input.Key, out var sensor))
                    return $"it reads {FormatShape(input.Value)} values as {input.Key}, " +
                           "and the agent has no such sensor";
                if (!ShapesMatch(input.Value, sensor.Dimensions))
                    return $"it reads {FormatShape(input.Value)} values as {input.Key}, " +
                           $"where the agent's {sensor.Name} gives {FormatShape(sensor.Dimensions)}";
            }
            foreach (var entry in sensorsByInput)
            {
                var hasInput = Inputs.ContainsKey(entry.Key);
                var isComponentSensor = SensorNames.Contains(entry.Value.Name);
                if (!isComponentSensor && !hasInput)
                    return $"it was trained without the agent's {entry.Value.Name}";
                if (isComponentSensor && card != null && card.sensors.Contains(entry.Value.Name) != hasInput)
                    return $"it was trained with {(hasInput ? "more" : "fewer")} sensors than the agent has";
            }
            return null;
        }

        string FindActionMismatch(ActionLayout agentActions)
        {
            if (Actions == null) return null;
            var branchesMatch = Version == 2
                ? Actions.Branches.Sum() == agentActions.Branches.Sum()
                : agentActions.HasBranches(Actions.Branches);
            return branchesMatch && Actions.Continuous == agentActions.Continuous
                ? null
                : $"it gives {Actions}, where the agent takes {agentActions}";
        }

        static Dictionary<string, SensorShape> MapVersion3Inputs(IReadOnlyList<SensorShape> sensors) =>
            Enumerable.Range(0, sensors.Count).ToDictionary(index => $"obs_{index}", index => sensors[index]);

        static Dictionary<string, SensorShape> MapVersion2Inputs(IReadOnlyList<SensorShape> sensors)
        {
            var inputs = new Dictionary<string, SensorShape>();
            int imageCount = 0, vectorSize = 0;
            for (var index = 0; index < sensors.Count; index++)
            {
                var sensor = sensors[index];
                if (sensor.Dimensions.Length == 3) inputs[$"visual_observation_{imageCount++}"] = sensor;
                else if (sensor.Dimensions.Length == 2) inputs[$"obs_{index}"] = sensor;
                else if (!SensorNames.Contains(sensor.Name)) vectorSize += sensor.Dimensions[0];
            }
            if (vectorSize > 0) inputs[VectorInputName] = new SensorShape("vector observation", new[] { vectorSize });
            return inputs;
        }

        static bool ShapesMatch(int[] input, int[] sensor) =>
            input.Length == sensor.Length && input.Zip(sensor, (a, b) => a < 0 || a == b).All(same => same);

        static string FormatShape(int[] dimensions) => string.Join("×", dimensions);
    }
}
