using System.Collections.Generic;
using System.Linq;
using System.Text.Json;
using AbcRl;
using AbcRl.Samples.Banana;
using Unity.MLAgents;
using Unity.MLAgents.Demonstrations;
using UnityEditor;
using UnityEngine;

/// <summary>The Banana Collector sample.</summary>
static class Sample
{
    public static void UseSampleMenu(string method) => Project.FindStaticMethods<MenuItem>(typeof(BananaCollector))
        .Single(item => item.Name == method).Invoke(null, null);

    /// <summary>Add arenas of four bots each, and set these of their properties in order.</summary>
    public static void AddFields(int areas, int seed, string model, Dictionary<string, JsonElement> settings = null)
    {
        for (var area = 0; area < areas; area++)
        {
            var field = new GameObject("Field").AddComponent<BananaField>();
            field.Build(new Arena(seed, area), Brain.Of(Project.LoadModel(model)), default);
            foreach (var bot in field.Bots)
                foreach (var (property, value) in settings ?? new()) Bots.Assign(bot, property, value);
        }
    }

    public static object[] GetBotMetrics() => GameObject.All.SelectMany(body => body.Components).OfType<HumanLike>()
        .Select(bot =>
            (object)new { reward = bot.GetComponent<Agent>().GetCumulativeReward(), shaking = bot.Shaking, bot.V_avg })
        .ToArray();

    /// <summary>Run a frame with these keys down and sliders dragged, and return the text on the screen.</summary>
    public static List<string> RunFrame(KeyCode[] keys, Dictionary<string, double> sliders = null)
    {
        Input.Down.Clear();
        Input.Down.UnionWith(keys);
        GuiRecorder.Lines.Clear();
        GuiRecorder.Inputs.Clear();
        foreach (var (label, fraction) in sliders ?? new()) GuiRecorder.Inputs[$"{label} slider"] = fraction;
        foreach (var message in new[] { "Update", "LateUpdate", "OnGUI" }) Project.Broadcast(message);
        return GuiRecorder.Lines.FindAll(line => !line.EndsWith(" slider"));
    }

    /// <summary>Click a button of the first toolbar that has it.</summary>
    public static void ClickToolbar(string button)
    {
        GuiRecorder.Inputs[button] = true;
        Project.Broadcast("OnGUI");
    }

    public static bool IsRecording(string bot) => Bots.Find<DemonstrationRecorder>(bot).IsOpen;

    public static float GetYaw(string bot) => Bots.Find<Transform>(bot).eulerAngles.y;
}
