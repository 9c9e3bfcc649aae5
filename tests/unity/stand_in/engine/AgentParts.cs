// ML-Agents' sensors, actions and components.
using System;
using System.Collections.Generic;
using Unity.InferenceEngine;
using UnityEngine;

namespace Unity.MLAgents
{
    public struct InplaceArray<T> where T : struct
    {
        internal T[] Items;
        public T this[int index] => Items[index];
        public int Length => Items.Length;
    }

    [DefaultExecutionOrder(-10)]
    public class DecisionRequester : MonoBehaviour
    {
        public int DecisionPeriod = 5;

        void Awake()
        {
            var agent = GetComponent<Agent>();
            Academy.Instance.AgentPreStep += step =>
            {
                if (step % DecisionPeriod == 0) agent.RequestDecision();
                agent.RequestAction();
            };
        }
    }
}

namespace Unity.MLAgents.Sensors
{
    public interface ISensor
    {
        ObservationSpec GetObservationSpec();
        int Write(ObservationWriter writer);
        byte[] GetCompressedObservation();
        void Update();
        void Reset();
        CompressionSpec GetCompressionSpec();
        string GetName();
    }

    public abstract class SensorComponent : MonoBehaviour { public abstract ISensor[] CreateSensors(); }
    public enum ObservationType { Default, GoalSignal }
    public struct CompressionSpec { public static CompressionSpec Default() => default; }

    public struct ObservationSpec
    {
        public InplaceArray<int> Shape { get; private set; }
        public static ObservationSpec Vector(int length, ObservationType obsType = ObservationType.Default) =>
            Of(length);
        public static ObservationSpec Visual(int channels, int height, int width, ObservationType obsType =
            ObservationType.Default) =>
            Of(channels, height, width);
        static ObservationSpec Of(params int[] axes) =>
            new ObservationSpec { Shape = new InplaceArray<int> { Items = axes } };
    }

    public class ObservationWriter
    {
        internal readonly float[] Values = new float[256];
        public float this[int index] { set => Values[index] = value; }
    }

    public class VectorSensor : ISensor
    {
        readonly List<float> _values = new List<float>();
        readonly int _size;
        readonly string _name;

        public VectorSensor(int observationSize, string name = null, ObservationType observationType =
            ObservationType.Default) =>
            (_size, _name) = (observationSize, name ?? $"VectorSensor_size{observationSize}");
        public void AddObservation(float observation) => _values.Add(observation);
        public void AddObservation(IList<float> observation) => _values.AddRange(observation);
        public ObservationSpec GetObservationSpec() => ObservationSpec.Vector(_size);
        public byte[] GetCompressedObservation() => null;
        public void Update() => _values.Clear();
        public void Reset() => _values.Clear();
        public CompressionSpec GetCompressionSpec() => default;
        public string GetName() => _name;

        public int Write(ObservationWriter writer)
        {
            for (var i = 0; i < _size; i++) writer[i] = i < _values.Count ? _values[i] : 0;
            return _size;
        }
    }

    public class VectorSensorComponent : SensorComponent
    {
        VectorSensor _sensor;
        public string SensorName { get; set; } = "VectorSensor";
        public int ObservationSize { get; set; }
        public override ISensor[] CreateSensors() =>
            new ISensor[] { _sensor = new VectorSensor(ObservationSize, SensorName) };
        public VectorSensor GetSensor() => _sensor;
    }
}

namespace Unity.MLAgents.Actuators
{
    public struct ActionSpec
    {
        public int[] BranchSizes;
        public ActionSpec(int numContinuousActions = 0, int[] discreteBranchSizes = null) =>
            (NumContinuousActions, BranchSizes) = (numContinuousActions, discreteBranchSizes);
        public int NumContinuousActions { get; set; }
        public int NumDiscreteActions => BranchSizes?.Length ?? 0;
        public static ActionSpec MakeDiscrete(params int[] branchSizes) => new ActionSpec(0, branchSizes);
    }

    public readonly struct ActionSegment<T> where T : struct
    {
        public ActionSegment(T[] actionArray) => Array = actionArray;
        public T[] Array { get; }
        public T this[int index] { get => Array[index]; set => Array[index] = value; }
        public void Clear() => System.Array.Clear(Array, 0, Array.Length);
    }

    public readonly struct ActionBuffers
    {
        public ActionBuffers(float[] continuousActions, int[] discreteActions) => (ContinuousActions, DiscreteActions) =
            (new ActionSegment<float>(continuousActions), new ActionSegment<int>(discreteActions));
        public ActionBuffers(ActionSpec actionSpec)
            : this(new float[actionSpec.NumContinuousActions], new int[actionSpec.NumDiscreteActions]) { }
        public ActionSegment<float> ContinuousActions { get; }
        public ActionSegment<int> DiscreteActions { get; }

        public void Clear()
        {
            ContinuousActions.Clear();
            DiscreteActions.Clear();
        }
    }

    public interface IActuator
    {
        ActionSpec ActionSpec { get; }
        string Name { get; }
    }

    public abstract class ActuatorComponent : MonoBehaviour { public abstract ActionSpec ActionSpec { get; } }
}

namespace Unity.MLAgents.Policies
{
    public enum BehaviorType { Default, HeuristicOnly, InferenceOnly }
    public enum InferenceDevice { Default, ComputeShader, Burst, PixelShader }

    public class BrainParameters
    {
        public int VectorObservationSize = 1;
        public Actuators.ActionSpec ActionSpec { get; set; }
    }

    public class BehaviorParameters : MonoBehaviour
    {
        [SerializeField] ModelAsset m_Model;
        BehaviorType _type;

        public BrainParameters BrainParameters { get; } = new BrainParameters();
        public string BehaviorName { get; set; } = "My Behavior";
        public InferenceDevice InferenceDevice { get; set; }
        public bool UseChildActuators { get; set; } = true;
        public ModelAsset Model { get => m_Model; set { m_Model = value; GetComponent<Agent>()?.ReloadPolicy(); } }
        public BehaviorType BehaviorType { get => _type; set { _type = value; GetComponent<Agent>()?.ReloadPolicy(); } }
    }
}

namespace Unity.MLAgents.Demonstrations
{
    public class DemonstrationRecorder : MonoBehaviour
    {
        public bool Record;
        internal bool IsOpen;
        void Update() => IsOpen |= Record;
        public void Close() => IsOpen = false;
    }
}
