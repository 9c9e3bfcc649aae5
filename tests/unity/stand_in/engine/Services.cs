using System;
using System.Collections.Generic;

namespace UnityEngine
{
    public struct Vector3
    {
        public float x, y, z;
        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);
        public Vector3(float x, float y) : this(x, y, 0) { }
        public static Vector3 zero => default;
    }

    public struct Color
    {
        public Color(float r, float g, float b) { }
        public Color(float r, float g, float b, float a) { }
    }

    public struct Rect
    {
        public Rect(float x, float y, float width, float height) =>
            (this.x, this.y, this.width, this.height) = (x, y, width, height);
        public float x { get; set; }
        public float y { get; set; }
        public float width { get; set; }
        public float height { get; set; }
        public float xMax => x + width;
        public float yMax => y + height;
    }

    public struct Mathf
    {
        public const float Rad2Deg = (float)(180 / Math.PI);
        public static float Atan2(float y, float x) => (float)Math.Atan2(y, x);
        public static float Max(float a, float b) => Math.Max(a, b);
        public static float DeltaAngle(float current, float target) => (float)Math.IEEERemainder(target - current, 360);
    }

    public class Application
    {
        public static bool isPlaying { get; internal set; }
        public static string dataPath => "Project/Assets";
        public static bool IsPlaying(Object obj) => isPlaying;
    }

    public static class Random
    {
        static System.Random s_Generator = new System.Random(0);
        public static void InitState(int seed) => s_Generator = new System.Random(seed);
        public static int Range(int minInclusive, int maxExclusive) => s_Generator.Next(minInclusive, maxExclusive);
    }

    public class Time { public static float fixedDeltaTime { get; set; } = 0.02f; }

    public sealed class Screen
    {
        public static int width => 1600;
        public static int height => 900;
    }

    public class Debug
    {
        internal static readonly List<string> Messages = new List<string>();
        public static void Log(object message, Object context) => Messages.Add($"Log: {message}");
        public static void LogWarning(object message, Object context) => Messages.Add($"Warning: {message}");
        public static void LogError(object message, Object context) => Messages.Add($"Error: {message}");
    }

    public static class JsonUtility
    {
        internal static Func<string, Type, object> Read;
        internal static Func<object, string> Write;
        public static T FromJson<T>(string json) => (T)Read(json, typeof(T));
        public static string ToJson(object obj) => Write(obj);
    }

    public enum KeyCode { A, D, J, R, S, W, UpArrow, DownArrow, RightArrow, LeftArrow }

    public class Input
    {
        internal static readonly HashSet<KeyCode> Down = new HashSet<KeyCode>();
        public static bool GetKey(KeyCode key) => Down.Contains(key);
        public static bool GetKeyDown(KeyCode key) => Down.Contains(key);
    }
}

namespace UnityEngine.InputSystem
{
    public enum Key { A, D, J, R, S, W, UpArrow, DownArrow, RightArrow, LeftArrow }

    public class Keyboard
    {
        public static Keyboard current => null;
        public Controls.KeyControl this[Key key] => null;
    }
}

namespace UnityEngine.InputSystem.Controls
{
    public class KeyControl
    {
        public bool isPressed => false;
        public bool wasPressedThisFrame => false;
    }
}
