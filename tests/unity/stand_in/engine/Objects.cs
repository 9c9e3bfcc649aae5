// Declarations of the parts of UnityEngine that the package uses, with enough behaviour to run it.
// What is internal here does not exist in Unity, and only the harness can reach it.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;

[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("StandIn.Editor")]
[assembly: System.Runtime.CompilerServices.InternalsVisibleTo("Harness")]

namespace UnityEngine
{
    public class Object
    {
        public virtual string name { get; set; } = "";

        internal void Send(string message)
        {
            const BindingFlags InstanceMembers = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;
            GetType().GetMethod(message, InstanceMembers, null, Type.EmptyTypes, null)?.Invoke(this, null);
        }
    }

    public class ScriptableObject : Object
    {
        public static T CreateInstance<T>() where T : ScriptableObject => Activator.CreateInstance<T>();
    }

    public enum PrimitiveType { Sphere, Capsule, Cylinder, Cube }

    public sealed class GameObject : Object
    {
        internal static readonly List<GameObject> All = new List<GameObject>();
        internal readonly List<Component> Components = new List<Component>();
        internal readonly HashSet<Component> Awake = new HashSet<Component>();
        bool _active = true;

        public GameObject(string name)
        {
            this.name = name;
            transform = AddComponent<Transform>();
            All.Add(this);
        }

        public Transform transform { get; }

        public static GameObject CreatePrimitive(PrimitiveType type) =>
            new GameObject(type.ToString()).AddComponent<Renderer>().gameObject;

        public T AddComponent<T>() where T : Component
        {
            var component = Activator.CreateInstance<T>();
            component.gameObject = this;
            Components.Add(component);
            if (!Application.isPlaying) component.Send("Reset");
            else if (_active) Enable(component);
            return component;
        }

        public void SetActive(bool value)
        {
            _active = value;
            if (!Application.isPlaying) return;
            foreach (var component in Components.OrderBy(ExecutionOrder).ToArray())
            {
                if (value) Enable(component);
                else component.Send("OnDisable");
            }
        }

        void Enable(Component component)
        {
            if (Awake.Add(component)) component.Send("Awake");
            component.Send("OnEnable");
        }

        static int ExecutionOrder(Component component) =>
            component.GetType().GetCustomAttribute<DefaultExecutionOrder>()?.order ?? 0;
    }

    public class Component : Object
    {
        public GameObject gameObject { get; internal set; }
        public Transform transform => gameObject.transform;
        public override string name => gameObject.name;

        public T GetComponent<T>()
        {
            foreach (var component in gameObject.Components)
                if (component is T found) return found;
            return default;
        }

        public bool TryGetComponent<T>(out T component) => (component = GetComponent<T>()) != null;
        public T[] GetComponents<T>() => gameObject.Components.OfType<T>().ToArray();
        public T[] GetComponentsInChildren<T>() =>
            GetComponents<T>().Concat(
                transform.Children.SelectMany(child => child.GetComponentsInChildren<T>())).ToArray();
        public T GetComponentInParent<T>(bool includeInactive) =>
            TryGetComponent<T>(out var found) || transform.parent == null
                ? found
                : transform.parent.GetComponentInParent<T>(includeInactive);
    }

    public class MonoBehaviour : Component { }

    public class Transform : Component
    {
        internal readonly List<Transform> Children = new List<Transform>();

        public Vector3 localPosition { get; set; }
        public Vector3 localScale { get; set; }
        public Vector3 localEulerAngles { get; set; }
        public Vector3 eulerAngles => localEulerAngles;

        public Transform parent { get; private set; }

        public void SetParent(Transform parent, bool worldPositionStays) => (this.parent = parent).Children.Add(this);
    }

    public class Material : Object { public Color color { get; set; } }

    public class Renderer : Component { public Material material { get; } = new Material(); }

    public enum CameraClearFlags { Skybox = 1, SolidColor }

    public sealed class Camera : Component
    {
        public static Camera main { get; internal set; }
        public bool orthographic { get; set; }
        public float orthographicSize { get; set; }
        public float aspect { get; set; } = 16 / 9f;
        public CameraClearFlags clearFlags { get; set; }
        public Color backgroundColor { get; set; }
    }

    public sealed class SerializeField : Attribute { }
    public sealed class DisallowMultipleComponent : Attribute { }
    public sealed class AddComponentMenu : Attribute { public AddComponentMenu(string menuName) { } }
    public sealed class RequireComponent : Attribute { public RequireComponent(Type requiredComponent) { } }

    public enum RuntimeInitializeLoadType { AfterSceneLoad, BeforeSceneLoad, SubsystemRegistration = 4 }

    public class RuntimeInitializeOnLoadMethodAttribute : Attribute
    {
        public RuntimeInitializeOnLoadMethodAttribute(RuntimeInitializeLoadType loadType) => this.loadType = loadType;
        public RuntimeInitializeLoadType loadType { get; }
    }

    public sealed class CreateAssetMenuAttribute : Attribute
    {
        public string menuName { get; set; }
        public string fileName { get; set; }
    }

    public class DefaultExecutionOrder : Attribute
    {
        public DefaultExecutionOrder(int order) => this.order = order;
        public int order { get; }
    }
}
