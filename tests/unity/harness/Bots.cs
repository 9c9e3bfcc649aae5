using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.Json;
using AbcRl;
using Unity.MLAgents;
using Unity.MLAgents.Actuators;
using Unity.MLAgents.Policies;
using Unity.MLAgents.Sensors;
using UnityEngine;

/// <summary>What a game's scripts can do to its agents, which are identified by name.</summary>
static class Bots
{
    public static void AddBot(
        string name, Dictionary<string, int[]> sensors, int continuous, int[] branches, int period, string model)
    {
        var body = new GameObject(name);
        var behavior = body.AddComponent<BehaviorParameters>();
        (behavior.BehaviorName, behavior.Model) = (name, Project.LoadModel(model));
        behavior.BrainParameters.VectorObservationSize = 0;
        behavior.BrainParameters.ActionSpec = new ActionSpec(continuous, branches);
        body.AddComponent<ZeroSensorComponent>().Shapes = sensors;
        body.AddComponent<Bot>();
        if (period > 0) body.AddComponent<DecisionRequester>().DecisionPeriod = period;
        body.AddComponent<HumanLike>();
    }

    public static object GetProperty(string bot, string property) =>
        typeof(HumanLike).GetProperty(property).GetValue(Find<HumanLike>(bot));

    public static void SetProperty(string bot, string property, JsonElement value) =>
        Assign(Find<HumanLike>(bot), property, value);

    public static void SetParent(string child, string parent) =>
        Find<Transform>(child).SetParent(Find<Transform>(parent), false);
    public static void RemoveHumanLike(string bot) =>
        Find<Transform>(bot).gameObject.Components.Remove(Find<HumanLike>(bot));
    public static string[] GetSensorNames(string bot) =>
        Find<Agent>(bot).sensors.Select(sensor => sensor.GetName()).ToArray();
    public static float[][] GetTerminalObservations(string bot) => Find<Agent>(bot).TerminalObservations;
    public static Card GetCard(string bot) => Find<HumanLike>(bot).Brain.Card;
    public static void ReportCost(string bot, string name, float amount) =>
        Find<HumanLike>(bot).ReportCost(name, amount);
    public static void SetTurn(string bot, Turn turn) => Find<HumanLike>(bot).Turning.turn = turn;
    public static void ReportScore(string bot, float score) => Find<HumanLike>(bot).ReportScore(score);
    public static void AddReward(string bot, float reward) => Find<Agent>(bot).AddReward(reward);
    public static void EndEpisode(string bot) => Find<Agent>(bot).EndEpisode();
    public static void SetActive(string bot, bool active) => Find<Agent>(bot).gameObject.SetActive(active);
    public static void UseHeuristic(string bot) =>
        Find<BehaviorParameters>(bot).BehaviorType = BehaviorType.HeuristicOnly;
    public static void SetInferenceDevice(string bot, InferenceDevice device) =>
        Find<BehaviorParameters>(bot).InferenceDevice = device;
    public static string GetModelName(string bot) =>
        (Application.isPlaying ? Find<Agent>(bot).LoadedModel : Find<BehaviorParameters>(bot).Model)?.name;
    public static string FindBrainError(string bot, string model) =>
        Find<HumanLike>(bot).ProblemWith(Brain.Of(Project.LoadModel(model)));

    public static void SwapModel(string bot, string model, string method = "Brain")
    {
        if (method == "Brain") Find<HumanLike>(bot).Brain = Brain.Of(Project.LoadModel(model));
        else if (method == "SetModel") Find<Agent>(bot).SetModel(bot, Project.LoadModel(model));
        else Find<BehaviorParameters>(bot).Model = Project.LoadModel(model);
    }

    /// <summary>What the inspector of Behavior Parameters does whenever it is drawn.</summary>
    public static void ReinitializeSensors(string bot)
    {
        Find<Agent>(bot).sensors = new List<ISensor>();
        Find<Agent>(bot).InitializeSensors();
    }

    /// <summary>Turn a bot anticlockwise, as its game does.</summary>
    public static void Rotate(string bot, float degrees, bool is2D)
    {
        var view = Find<Transform>(bot);
        var angles = view.localEulerAngles;
        view.localEulerAngles = is2D
            ? new Vector3(0, 0, (angles.z + degrees + 360) % 360)
            : new Vector3(0, (angles.y - degrees + 360) % 360, 0);
    }

    public static long MeasureAllocatedBytes(string bot, int episodes, int steps)
    {
        var (agent, sliders) = (Find<Agent>(bot), Find<HumanLike>(bot));
        var before = GC.GetAllocatedBytesForCurrentThread();
        for (var episode = 0; episode < episodes; episode++)
        {
            sliders.W = sliders.Shaking + sliders.Lambda;
            agent.AddReward(episode);
            sliders.ReportCost("bump", sliders.Skill = 1f / (1 + episode));
            Project.Step(steps);
            agent.EndEpisode();
        }
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }

    internal static void Assign(HumanLike bot, string property, JsonElement value)
    {
        var found = typeof(HumanLike).GetProperty(property);
        found.SetValue(bot, value.Deserialize(found.PropertyType, Program.Json));
    }

    internal static T Find<T>(string name) =>
        GameObject.All.Last(body => body.name == name).transform.GetComponent<T>();

    sealed class Bot : Agent
    {
        int _decisions;

        public override void Heuristic(in ActionBuffers actionsOut) =>
            actionsOut.DiscreteActions.Array[1] = ++_decisions % 3;
    }

    sealed class ZeroSensorComponent : SensorComponent
    {
        public Dictionary<string, int[]> Shapes;

        public override ISensor[] CreateSensors() =>
            Shapes.Select(shape => (ISensor)new ZeroSensor(shape.Key, shape.Value)).ToArray();
    }

    sealed class ZeroSensor(string name, int[] axes) : ISensor
    {
        public ObservationSpec GetObservationSpec() =>
            axes.Length == 1 ? ObservationSpec.Vector(axes[0]) : ObservationSpec.Visual(axes[0], axes[1], axes[2]);
        public int Write(ObservationWriter writer)
        {
            Array.Clear(writer.Values);
            return axes[0];
        }

        public byte[] GetCompressedObservation() => null;
        public void Update() { }
        public void Reset() { }
        public CompressionSpec GetCompressionSpec() => CompressionSpec.Default();
        public string GetName() => name;
    }
}
