using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;
using UnityEngine;

namespace AbcRl
{
    /// <summary>
    /// Reads an agent's sensors and actuators through three private members of Agent. ML-Agents has no public
    /// accessor for either, and calling CreateSensors or CreateActuators again in Play mode would detach the
    /// components from the instances that the agent uses.
    /// </summary>
    static class AgentReflection
    {
        const BindingFlags PrivateInstance = BindingFlags.Instance | BindingFlags.NonPublic;

        static readonly FieldInfo SensorsField = typeof(Agent).GetField("sensors", PrivateInstance);
        static readonly MethodInfo InitializeSensorsMethod =
            typeof(Agent).GetMethod("InitializeSensors", PrivateInstance);
        static readonly FieldInfo ActuatorsField = typeof(Agent).GetField("m_ActuatorManager", PrivateInstance);

        /// <summary>Whether this version of ML-Agents has all three members.</summary>
        public static bool IsSupported =>
            SensorsField?.FieldType == typeof(List<ISensor>) && InitializeSensorsMethod != null &&
            typeof(IEnumerable<IActuator>).IsAssignableFrom(ActuatorsField?.FieldType);

        /// <summary>
        /// Whether the current CreateSensors call comes from an ancestor agent with Use Child Sensors enabled.
        /// When the agent itself is the caller, its sensor list is new and contains no DialSensor yet.
        /// </summary>
        public static bool IsCollectedByAncestor(Agent agent)
        {
            var parent = agent.transform.parent;
            if (!IsSupported || parent == null || parent.GetComponentInParent<Agent>(true) == null) return false;
            return !(SensorsField.GetValue(agent) is List<ISensor> sensors) || sensors.OfType<DialSensor>().Any();
        }

        /// <summary>The sensor shapes in model input order, or null if the sensors are not initialized.</summary>
        public static SensorShape[] GetSensorShapes(Agent agent)
        {
            if (!IsSupported) return null;
            if (!Application.IsPlaying(agent))
            {
                // The inspector of Behavior Parameters makes the same call, and reports sensor exceptions.
                SensorsField.SetValue(agent, new List<ISensor>());
                try { InitializeSensorsMethod.Invoke(agent, null); }
                catch (TargetInvocationException)
                {
                    SensorsField.SetValue(agent, null);
                    return null;
                }
            }
            return SensorsField.GetValue(agent) is List<ISensor> sensors && sensors.Count > 0
                ? sensors.Select(GetShape).ToArray()
                : null;
        }

        public static ActionLayout GetActionLayout(Agent agent)
        {
            if (Application.IsPlaying(agent) && ActuatorsField?.GetValue(agent) is IEnumerable<IActuator> actuators)
            {
                var sorted = actuators.OrderBy(actuator => actuator.Name, StringComparer.InvariantCulture);
                return ConcatSpecs(sorted.Select(actuator => actuator.ActionSpec).ToArray(), isOrdered: true);
            }

            var behavior = agent.GetComponent<BehaviorParameters>();
            var components = behavior.UseChildActuators
                ? agent.GetComponentsInChildren<ActuatorComponent>()
                : agent.GetComponents<ActuatorComponent>();
            var specs = components.Select(component => component.ActionSpec)
                .Append(behavior.BrainParameters.ActionSpec).ToArray();
            return ConcatSpecs(specs, isOrdered: specs.Count(spec => spec.NumDiscreteActions > 0) < 2);
        }

        static SensorShape GetShape(ISensor sensor)
        {
            var shape = sensor.GetObservationSpec().Shape;
            return new SensorShape(
                sensor.GetName(), Enumerable.Range(0, shape.Length).Select(axis => shape[axis]).ToArray());
        }

        static ActionLayout ConcatSpecs(ActionSpec[] specs, bool isOrdered) => new ActionLayout(
            specs.Sum(spec => spec.NumContinuousActions),
            specs.SelectMany(spec => spec.BranchSizes ?? Array.Empty<int>()).ToArray(),
            isOrdered);
    }
}
