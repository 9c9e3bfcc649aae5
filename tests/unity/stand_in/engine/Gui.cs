using System;
using System.Collections.Generic;

namespace UnityEngine
{
    /// <summary>Records the drawn controls as text, and supplies simulated user input by control label.</summary>
    static class GuiRecorder
    {
        public static readonly List<string> Lines = new List<string>();
        public static readonly Dictionary<string, object> Inputs = new Dictionary<string, object>();
        public static string LastLabel;
        public static bool Changed, Disabled;

        public static bool DrawControl(string label, out object input)
        {
            Lines.Add(LastLabel = label);
            input = null;
            if (Disabled || !Inputs.TryGetValue(label, out input)) return false;
            Inputs.Remove(label);
            return Changed = true;
        }

        public static void AssertFinite(params float[] coordinates)
        {
            if (Array.Exists(coordinates, coordinate => float.IsNaN(coordinate) || float.IsInfinity(coordinate)))
                throw new ArgumentException("A drawing coordinate is not finite.");
        }
    }

    public class GUIContent
    {
        public GUIContent(string text) => this.text = text;
        public GUIContent(string text, string tooltip) => this.text = text;
        public string text { get; set; }
    }

    public sealed class GUIStyle { }
    public sealed class GUILayoutOption { }
    public sealed class ExitGUIException : Exception { }
    public enum EventType { Repaint = 7, Layout }

    public class GUIUtility
    {
        public static int keyboardControl { get; set; }
        public static void ExitGUI() => throw new ExitGUIException();
    }

    public sealed class Event
    {
        public static Event current { get; set; } = new Event();
        public EventType type { get; set; }
    }

    public class GUI
    {
        public static void Label(Rect position, string text)
        {
            GuiRecorder.Lines.Add(text);
            GuiRecorder.LastLabel = text.Split(':')[0];
        }

        public static void Label(Rect position, string text, GUIStyle style) => GuiRecorder.Lines.Add(text);

        public static int Toolbar(Rect position, int selected, string[] texts)
        {
            var clicked = Array.FindIndex(texts, text => GuiRecorder.DrawControl(text, out _));
            return clicked < 0 ? selected : clicked;
        }

        public static float HorizontalSlider(Rect position, float value, float leftValue, float rightValue) =>
            GuiRecorder.DrawControl($"{GuiRecorder.LastLabel} slider", out var fraction)
                ? leftValue + Convert.ToSingle(fraction) * (rightValue - leftValue)
                : value;
    }

    public class GUILayout
    {
        public static bool Button(string text, params GUILayoutOption[] options) =>
            GuiRecorder.DrawControl(text, out _);
        public static bool Button(GUIContent content, params GUILayoutOption[] options) => Button(content.text);
        public static GUILayoutOption Width(float width) => null;
    }
}
