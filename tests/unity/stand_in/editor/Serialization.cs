// UnityEditor's serialized properties and undo.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Object = UnityEngine.Object;

[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("Harness")]

namespace UnityEditor
{
    /// <summary>The fields that Unity saves, by paths such as "_tuning.W".</summary>
    static class SerializedFields
    {
        public static IEnumerable<FieldInfo> Fields(object owner) => owner.GetType()
            .GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic)
            .Where(field => field.IsPublic || field.IsDefined(typeof(UnityEngine.SerializeField)))
            .Where(field => field.FieldType.IsSerializable || typeof(Object).IsAssignableFrom(field.FieldType));

        public static object Get(object owner, string path) =>
            path.Split('.').Aggregate(owner, (inner, name) => Field(inner, name).GetValue(inner));

        public static object Set(object owner, string path, object value)
        {
            var parts = path.Split(new[] { '.' }, 2);
            var field = Field(owner, parts[0]);
            field.SetValue(owner, parts.Length == 1 ? value : Set(field.GetValue(owner), parts[1], value));
            return owner;
        }

        public static object Copy(object value)
        {
            if (value is Array array) return array.Clone();
            if (value == null || value is Object || value is IConvertible) return value;
            var copy = Activator.CreateInstance(value.GetType());
            foreach (var field in Fields(value)) field.SetValue(copy, Copy(field.GetValue(value)));
            return copy;
        }

        static FieldInfo Field(object owner, string name) => Fields(owner).Single(field => field.Name == name);
    }

    public class SerializedObject
    {
        internal readonly Dictionary<string, object> Pending = new Dictionary<string, object>();
        internal Object[] Targets;

        public SerializedObject(Object obj) => Targets = new[] { obj };
        public SerializedProperty FindProperty(string propertyPath) => new SerializedProperty(this, propertyPath);
        public void Update() => Pending.Clear();

        public bool ApplyModifiedProperties()
        {
            if (Pending.Count == 0) return false;
            Undo.RecordObjects(Targets, "Inspector");
            foreach (var target in Targets)
            {
                foreach (var change in Pending) SerializedFields.Set(target, change.Key, change.Value);
                target.Send("OnValidate");
                foreach (var path in Pending.Keys) Undo.NotifyModification(target, path);
            }
            Pending.Clear();
            return true;
        }
    }

    public class SerializedProperty
    {
        readonly SerializedObject _owner;
        internal readonly string Path;

        internal SerializedProperty(SerializedObject owner, string path)
        {
            (_owner, Path) = (owner, path);
            SerializedFields.Get(owner.Targets[0], path);
        }

        internal Object Target => _owner.Targets[0];

        internal object Value
        {
            get => _owner.Pending.TryGetValue(Path, out var value)
                ? value
                : SerializedFields.Get(_owner.Targets[0], Path);
            set => _owner.Pending[Path] = value;
        }

        public SerializedProperty FindPropertyRelative(string relativePropertyPath) =>
            _owner.FindProperty($"{Path}.{relativePropertyPath}");
        public bool hasMultipleDifferentValues =>
            _owner.Targets.Select(target => SerializedFields.Get(target, Path)).Distinct().Count() > 1;
        public int intValue { get => Convert.ToInt32(Value); set => Value = value; }
        public float floatValue { get => (float)Value; set => Value = value; }
        public double doubleValue { get => (double)Value; set => Value = value; }
        public string stringValue { get => (string)Value ?? ""; set => Value = value; }
        public bool prefabOverride =>
            PrefabUtility.Sources.TryGetValue(Target, out var source) &&
            !Equals(Value, SerializedFields.Get(source, Path));
        public Object objectReferenceValue { get => (Object)Value; set => Value = value; }
        public int arraySize { set => Value = ((double[])Value).Concat(new double[value]).Take(value).ToArray(); }
    }

    public sealed class PropertyModification
    {
        public Object target;
        public string propertyPath;
    }

    public struct UndoPropertyModification { public PropertyModification currentValue; }

    public class Undo
    {
        public delegate UndoPropertyModification[] PostprocessModifications(UndoPropertyModification[] modifications);
        public static PostprocessModifications postprocessModifications;
        public delegate void UndoRedoCallback();
        public static UndoRedoCallback undoRedoPerformed;

        static readonly List<(int group, Action restore)> Steps = new List<(int, Action)>();
        internal static int Group;

        public static int GetCurrentGroup() => Group;

        public static void RecordObjects(Object[] objectsToUndo, string name)
        {
            foreach (var target in objectsToUndo)
                foreach (var field in SerializedFields.Fields(target))
                {
                    var before = SerializedFields.Copy(field.GetValue(target));
                    Steps.Add((Group, () => field.SetValue(target, before)));
                }
        }

        public static void CollapseUndoOperations(int groupIndex)
        {
            for (var i = 0; i < Steps.Count; i++) Steps[i] = (Math.Min(Steps[i].group, groupIndex), Steps[i].restore);
        }

        public static void PerformUndo()
        {
            for (var group =
                Steps.Last().group; Steps.Count > 0 && Steps.Last().group == group; Steps.RemoveAt(Steps.Count - 1))
                Steps.Last().restore();
            undoRedoPerformed?.Invoke();
        }

        internal static void NotifyModification(Object target, string path) => postprocessModifications?.Invoke(new[]
        {
            new UndoPropertyModification { currentValue =
                new PropertyModification { target = target, propertyPath = path } },
        });
    }
}
