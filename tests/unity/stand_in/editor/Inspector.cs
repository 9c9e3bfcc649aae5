// UnityEditor's controls. They write to UnityEngine.GuiRecorder, and read simulated input from it.
using System;
using System.Collections.Generic;
using UnityEngine;
using Object = UnityEngine.Object;

namespace UnityEditor
{
    public class CustomEditor : Attribute
    {
        internal readonly Type Inspected;
        public CustomEditor(Type inspectedType) => Inspected = inspectedType;
    }

    public sealed class CustomPropertyDrawer : Attribute { public CustomPropertyDrawer(Type type) { } }
    public sealed class CanEditMultipleObjects : Attribute { }
    public class InitializeOnLoadAttribute : Attribute { }
    public sealed class MenuItem : Attribute { public MenuItem(string itemName) { } }
    public enum MessageType { None, Info, Warning, Error }

    public class Editor : ScriptableObject
    {
        public SerializedObject serializedObject { get; } = new SerializedObject(null);
        public Object[] targets => serializedObject.Targets;
        public virtual void OnInspectorGUI() { }
        public virtual bool RequiresConstantRepaint() => false;
    }

    public class EditorWindow : ScriptableObject
    {
        internal static EditorWindow OpenWindow;
        public static T GetWindow<T>(bool utility, string title) where T : EditorWindow =>
            (T)(OpenWindow ??= CreateInstance<T>());
        public void Close() => OpenWindow = null;
    }

    public abstract class PropertyDrawer
    {
        public virtual void OnGUI(Rect position, SerializedProperty property, GUIContent label) { }
    }

    public sealed class EditorStyles
    {
        public static GUIStyle boldLabel => null;
        public static GUIStyle miniLabel => null;
        public static GUIStyle centeredGreyMiniLabel => null;
        public static GUIStyle wordWrappedMiniLabel => null;
    }

    public sealed class EditorGUIUtility { public static float labelWidth { get; set; } = 150; }

    public sealed class Handles
    {
        public static Color color { get; set; }
        public static void DrawAAPolyLine(float width, params Vector3[] points) =>
            Array.ForEach(points, point => GuiRecorder.AssertFinite(point.x, point.y));
    }

    public sealed class EditorGUI
    {
        static readonly Stack<bool> ChangedBefore = new Stack<bool>();

        /// <summary>By its label, the property on which a row's menu acts: the innermost that was begun.</summary>
        internal static readonly Dictionary<string, SerializedProperty> Rows =
            new Dictionary<string, SerializedProperty>();

        public static GUIContent BeginProperty(Rect totalPosition, GUIContent label, SerializedProperty property)
        {
            Rows[label.text] = property;
            return label;
        }

        public static bool showMixedValue { get; set; }
        public static int indentLevel { get; set; }
        public static float Slider(Rect position, GUIContent label, float value, float leftValue, float rightValue) =>
            GuiRecorder.DrawControl(label.text, out var input) ? Convert.ToSingle(input) : value;
        public static int Popup(Rect position, GUIContent label, int selectedIndex, GUIContent[] displayedOptions)
        {
            var options = Array.ConvertAll(displayedOptions, option => option.text);
            var selection = Rows[label.text].hasMultipleDifferentValues ? "—" : options[selectedIndex];
            GuiRecorder.Lines.Add($"{label.text}: {selection} of [{string.Join(", ", options)}]");
            return EditorGUILayout.Popup(label.text, selectedIndex, options);
        }

        public static void EndProperty() { }
        public static void DrawRect(Rect rect, Color color) =>
            GuiRecorder.AssertFinite(rect.x, rect.y, rect.width, rect.height);

        public static void BeginChangeCheck()
        {
            ChangedBefore.Push(GuiRecorder.Changed);
            GuiRecorder.Changed = false;
        }

        public static bool EndChangeCheck()
        {
            var changed = GuiRecorder.Changed;
            GuiRecorder.Changed |= ChangedBefore.Pop();
            return changed;
        }

        public static Rect PrefixLabel(Rect totalPosition, GUIContent label)
        {
            GuiRecorder.Lines.Add(label.text);
            return totalPosition;
        }

        public static Object ObjectField(
            Rect position, GUIContent label, Object obj, Type objType, bool allowSceneObjects) =>
            GuiRecorder.DrawControl(label.text, out var path) ? AssetDatabase.Load((string)path, objType) : obj;

        public static bool PropertyField(Rect position, SerializedProperty property, GUIContent label)
        {
            if (!GuiRecorder.DrawControl(BeginProperty(position, label, property).text, out var input)) return false;
            property.Value = property.Value is Enum kind ? Enum.Parse(kind.GetType(), (string)input)
                : property.Value is string[] ? ((string)input).Split('\n')
                : input is string path && !(property.Value is string) ? AssetDatabase.Load(path, typeof(Object))
                : Convert.ChangeType(input, property.Value.GetType());
            return false;
        }

        public struct DisabledScope : IDisposable
        {
            public DisabledScope(bool disabled) => GuiRecorder.Disabled = disabled;
            public void Dispose() => GuiRecorder.Disabled = false;
        }
    }

    public sealed class EditorGUILayout
    {
        public static void Space() { }
        public static Rect BeginHorizontal(params GUILayoutOption[] options) => default;
        public static void EndHorizontal() { }
        public static Rect GetControlRect(params GUILayoutOption[] options) => new Rect(0, 0, 400, 18);
        public static Rect GetControlRect(bool hasLabel, float height, params GUILayoutOption[] options) =>
            new Rect(0, 0, 400, height);
        public static void HelpBox(string message, MessageType type) => GuiRecorder.Lines.Add($"{type}: {message}");
        public static void LabelField(string label, GUIStyle style, params GUILayoutOption[] options) =>
            GuiRecorder.Lines.Add(label);
        public static void LabelField(string label, string label2, params GUILayoutOption[] options) =>
            GuiRecorder.Lines.Add($"{label}: {label2}");
        public static bool PropertyField(
            SerializedProperty property, GUIContent label, params GUILayoutOption[] options) =>
            EditorGUI.PropertyField(default, property, label);
        public static Object ObjectField(
            string label, Object obj, Type objType, bool allowSceneObjects, params GUILayoutOption[] options) =>
            EditorGUI.ObjectField(default, new GUIContent(label), obj, objType, allowSceneObjects);
        public static bool ToggleLeft(GUIContent label, bool value, params GUILayoutOption[] options) =>
            value ^ GuiRecorder.DrawControl(label.text, out _);
        public static string TextField(GUIContent label, string text, params GUILayoutOption[] options) =>
            GuiRecorder.DrawControl(label.text, out var input) ? (string)input : text;
        public static int Popup(
            string label, int selectedIndex, string[] displayedOptions, params GUILayoutOption[] options) =>
            GuiRecorder.DrawControl(label, out var option) ? Array.IndexOf(displayedOptions, option) : selectedIndex;
    }

    public class EditorUtility
    {
        public static void SetDirty(Object target) { }
        public static bool DisplayDialog(string title, string message, string ok) =>
            GuiRecorder.DrawControl($"Dialog: {message}", out _);
        public static string SaveFilePanel(string title, string directory, string defaultName, string extension) =>
            GuiRecorder.DrawControl("Save as", out var path) ? (string)path : "";
        public static string OpenFolderPanel(string title, string folder, string defaultName) =>
            GuiRecorder.DrawControl("Open", out var path) ? (string)path : "";
        public static string SaveFilePanelInProject(
            string title, string defaultName, string extension, string message) =>
            SaveFilePanel(title, "", defaultName, extension);
    }
}
