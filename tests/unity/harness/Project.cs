using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using Unity.InferenceEngine;
using Unity.MLAgents;
using UnityEditor;
using UnityEditor.AssetImporters;
using UnityEngine;
using InferenceRandom = Unity.InferenceEngine.Random;

/// <summary>The editor as a whole: assets, Play mode and the console.</summary>
static class Project
{
    public record Onnx(
        Dictionary<string, int[]> inputs, Dictionary<string, float[]> outputs, Dictionary<string, string> metadata);

    static readonly Type[] EditorTypes = Assembly.Load("AbcRl.Editor").GetTypes();
    static readonly Dictionary<string, Onnx> Sources = new();

    public static void ResetProject()
    {
        Inspector.Select(Array.Empty<string>());
        GameObject.All.Clear();
        AssetDatabase.Files.Clear();
        SessionState.Values.Clear();
        PrefabUtility.Overridden.Clear();
        PrefabUtility.Sources.Clear();
        EditorWindow.OpenWindow = null;
        Debug.Messages.Clear();
        Input.Down.Clear();
        UnityEngine.Random.InitState(0);
        UseLocale(".");
        (Application.isPlaying, Academy.Instance, AssetDatabase.Import) = (false, null, ImportWithPackage);
        foreach (var type in EditorTypes.Where(type => type.IsDefined(typeof(InitializeOnLoadAttribute))))
            RuntimeHelpers.RunClassConstructor(type.TypeHandle);
    }

    public static void UseLocale(string decimalPoint) =>
        CultureInfo.CurrentCulture = new CultureInfo("") { NumberFormat = { NumberDecimalSeparator = decimalPoint } };

    public static void Import(string path, Onnx onnx, string guid, bool packageInstalled)
    {
        (Sources[path], AssetDatabase.Paths[guid]) = (onnx, path);
        var asset = LoadModel(path) ?? ScriptableObject.CreateInstance<ModelAsset>();
        asset.name = Path.GetFileNameWithoutExtension(path);
        asset.Model = new Model
        {
            inputs = onnx.inputs.Select(input =>
                new Model.Input { name = input.Key, shape = new() { Axes = input.Value } }).ToList(),
            outputs = onnx.outputs.Keys.Select(name => new Model.Output { name = name }).ToList(),
            Constants = onnx.outputs,
        };
        AssetDatabase.Files.TryAdd(path, new() { asset });
        if (packageInstalled) ImportWithPackage(path);
    }

    /// <summary>Enter Play mode as with domain and scene reload off: every field keeps its value.</summary>
    /// <param name="earlySeed">A seed that the game sets before the package's BeforeSceneLoad methods.</param>
    /// <param name="awakeSeed">A seed that the game sets in the first Awake.</param>
    public static void Play(bool trainer = false, int? earlySeed = null, int? awakeSeed = null)
    {
        Inspector.Select(Array.Empty<string>());
        (Application.isPlaying, Academy.Instance) = (true, new Academy { IsCommunicatorOn = trainer });
        RunInitializers(RuntimeInitializeLoadType.SubsystemRegistration);
        InferenceRandom.SetSeed(0); // the inference package's reset, whose order within that phase is undefined
        if (earlySeed.HasValue) InferenceRandom.SetSeed(earlySeed.Value);
        RunInitializers(RuntimeInitializeLoadType.BeforeSceneLoad);
        if (awakeSeed.HasValue) InferenceRandom.SetSeed(awakeSeed.Value);
        foreach (var body in GameObject.All.ToArray()) body.SetActive(true);
        RunInitializers(RuntimeInitializeLoadType.AfterSceneLoad);
        Broadcast("Start");
    }

    public static int GetInferenceRandomState() => InferenceRandom.s_Random.State;

    public static void StopPlaying()
    {
        foreach (var body in GameObject.All.ToArray()) body.SetActive(false);
        foreach (var body in GameObject.All) body.Awake.Clear();
        Application.isPlaying = false;
    }

    /// <summary>Create a preset from an asset's saved fields.</summary>
    public static void LoadPreset(string path, AbcRl.Tuning saved) =>
        AssetDatabase.CreateAsset((AbcRl.Preset)SerializedFields.Set(new AbcRl.Preset(), "_tuning", saved), path);

    public static void Step(int steps = 1)
    {
        for (var step = 0; step < steps; step++) Academy.Instance.EnvironmentStep();
    }

    public static List<string> GetConsoleMessages() => Debug.Messages;

    internal static ModelAsset LoadModel(string path) => AssetDatabase.LoadAssetAtPath<ModelAsset>(path);

    internal static T CreateEditorType<T>() =>
        (T)Activator.CreateInstance(EditorTypes.Single(typeof(T).IsAssignableFrom));

    internal static Editor CreateEditor(UnityEngine.Object target) => (Editor)Activator.CreateInstance(
        EditorTypes.Single(type => type.GetCustomAttribute<CustomEditor>()?.Inspected == target.GetType()));

    /// <summary>The non-public static methods with an attribute, in the assembly of a type.</summary>
    internal static IEnumerable<MethodInfo> FindStaticMethods<TAttribute>(Type assemblyMember) =>
        assemblyMember.Assembly.GetTypes()
        .SelectMany(type => type.GetMethods(BindingFlags.Static | BindingFlags.NonPublic))
        .Where(method => method.IsDefined(typeof(TAttribute)));

    internal static void Broadcast(string message)
    {
        foreach (var component in GameObject.All.SelectMany(body => body.Components).ToArray()) component.Send(message);
    }

    static void RunInitializers(RuntimeInitializeLoadType phase)
    {
        foreach (var method in FindStaticMethods<RuntimeInitializeOnLoadMethodAttribute>(typeof(AbcRl.HumanLike)))
            if (method.GetCustomAttribute<RuntimeInitializeOnLoadMethodAttribute>().loadType == phase)
                method.Invoke(null, null);
    }

    // Importing a file again keeps its objects, so that references hold, and replaces what is in them.
    static void ImportWithPackage(string path)
    {
        var objects = AssetDatabase.Files[path];
        CreateEditorType<IONNXMetadataImportCallbackReceiver>().OnMetadataImported(
            new AssetImportContext { assetPath = path },
                new ONNXModelMetadata { MetadataProps = Sources[path].metadata });
        if (objects.Count == 3)
        {
            foreach (var field in SerializedFields.Fields(objects[1]))
                field.SetValue(objects[1], field.GetValue(objects[2]));
            objects.RemoveAt(2);
        }
        CreateEditorType<AssetPostprocessor>().GetType().GetMethod(
            "OnPostprocessAllAssets", BindingFlags.Static | BindingFlags.NonPublic)
            .Invoke(null, new object[4]);
    }
}
