using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Text.Json;
using AbcRl;
using Unity.MLAgents.Policies;
using UnityEditor;
using UnityEngine;

/// <summary>What a designer can do in the inspector.</summary>
static class Inspector
{
    static Editor _editor;

    public static void Select(string[] bots) => Show(bots.Select(Bots.Find<HumanLike>).ToArray());

    public static void SelectPreset(string path) => Show(AssetDatabase.LoadAssetAtPath<Preset>(path));

    /// <summary>Unity saves even private fields over a recompile, and has no null for a string.</summary>
    public static void Recompile()
    {
        _editor.Send("OnDisable");
        foreach (var field in _editor.GetType().GetFields(BindingFlags.Instance | BindingFlags.NonPublic))
            if (field.FieldType == typeof(string))
                field.SetValue(_editor, field.IsDefined(typeof(System.NonSerializedAttribute))
                    ? null
                    : field.GetValue(_editor) ?? "");
        _editor.Send("OnEnable");
    }

    /// <summary>Use the controls with these labels, and return what the inspector then shows.</summary>
    public static string Inspect(Dictionary<string, JsonElement> inputs = null)
    {
        Undo.Group++;
        EditorApplication.timeSinceStartup += 2;
        GuiRecorder.Inputs.Clear();
        GuiRecorder.Lines.Clear();
        foreach (var (label, value) in inputs ?? new())
            GuiRecorder.Inputs[label] = value.ValueKind == JsonValueKind.Number ? value.GetDouble() : value.ToString();
        Draw(EventType.Layout);
        if (GuiRecorder.Inputs.Count > 0)
            throw new KeyNotFoundException($"No control took {GuiRecorder.Inputs.Keys.First()}.");
        GuiRecorder.Lines.RemoveAll(line => !line.StartsWith("Dialog"));
        Draw(EventType.Layout);
        Draw(EventType.Repaint);
        return string.Join("\n", GuiRecorder.Lines.Distinct());
    }

    public static void DropOnBehaviorParameters(string bot, string model)
    {
        Undo.Group++;
        var behavior = new SerializedObject(Bots.Find<BehaviorParameters>(bot));
        behavior.FindProperty("m_Model").objectReferenceValue = Project.LoadModel(model);
        behavior.ApplyModifiedProperties();
        Undo.Group++;
        EditorApplication.delayCall?.Invoke();
        EditorApplication.delayCall = null;
    }

    /// <summary>Drop a model on a script's own Brain field, and return the card that the field keeps.</summary>
    public static Card DropOnBrainField(string script, string model)
    {
        var fields = new SerializedObject(Bots.Find<Script>(script));
        GuiRecorder.Inputs["Field"] = model;
        Project.CreateEditorType<PropertyDrawer>()
            .OnGUI(default, fields.FindProperty("brain"), new GUIContent("Field"));
        fields.ApplyModifiedProperties();
        return GetCardInField(script);
    }

    public static void AddScript(string name) => new GameObject(name).AddComponent<Script>();

    public static Card GetCardInField(string script) => Bots.Find<Script>(script).brain.Card;

    public static void UndoOnce() => Undo.PerformUndo();

    internal static void Reload() => Show(_editor?.targets ?? []);

    static void Show(params Object[] targets)
    {
        _editor?.Send("OnDisable");
        _editor = targets.Length > 0 ? Project.CreateEditor(targets[0]) : null;
        if (_editor == null) return;
        _editor.serializedObject.Targets = targets;
        _editor.Send("OnEnable");
    }

    static void Draw(EventType type)
    {
        Event.current.type = type;
        try { _editor.OnInspectorGUI(); }
        catch (ExitGUIException) { }
        try { EditorWindow.OpenWindow?.Send("OnGUI"); }
        catch (TargetInvocationException error) when (error.InnerException is ExitGUIException) { }
    }

    sealed class Script : MonoBehaviour
    {
        public Brain brain = default;
    }
}
