// Unity.InferenceEngine. A model here has shapes and constants only: Python runs the real one.
using System;
using System.Collections.Generic;
using System.Linq;

namespace Unity.InferenceEngine
{
    public class ModelAsset : UnityEngine.ScriptableObject { internal Model Model; }

    public static class ModelLoader { public static Model Load(ModelAsset modelAsset) => modelAsset.Model; }

    public class Model
    {
        public struct Input { public string name; public DynamicTensorShape shape; }
        public struct Output { public string name; }

        public List<Input> inputs = new List<Input>();
        public List<Output> outputs = new List<Output>();
        internal Dictionary<string, float[]> Constants;
    }

    public struct DynamicTensorShape
    {
        internal int[] Axes;
        public bool isRankDynamic => Axes == null;
        public int[] ToIntArray() => Axes;
    }

    public struct TensorShape
    {
        // The real one takes a ReadOnlySpan<int>, to which an array converts.
        public TensorShape(int[] shape)
        {
            if (shape.Any(axis => axis < 0)) throw new ArgumentException("An axis is negative.");
        }
    }

    public abstract class Tensor : IDisposable { public void Dispose() { } }

    public class Tensor<T> : Tensor where T : unmanaged
    {
        internal T[] Values;
        public Tensor(TensorShape shape, bool clearOnInit = true) { }
        public T[] DownloadToArray() => Values;
    }

    /// <summary>As in 2.6: the global generator is a struct, and its seed is a constant unless one is set.</summary>
    public class Random
    {
        internal static Generator s_Random;

        public static void SetSeed(int seed) => s_Random = new Generator { State = seed == 0 ? 1 : seed };

        internal struct Generator { public int State; }
    }

    public enum BackendType { GPUCompute, GPUPixel, CPU }

    public class Worker : IDisposable
    {
        readonly Model _model;
        readonly HashSet<string> _assignedInputs = new HashSet<string>();
        Dictionary<string, float[]> _outputs;

        public Worker(Model model, BackendType backendType) => _model = model;
        public void SetInput(string name, Tensor input) => _assignedInputs.Add(name);
        public void Schedule() => _outputs = _assignedInputs.SetEquals(_model.inputs.Select(input => input.name))
            ? _model.Constants
            : throw new InvalidOperationException("An input was not set.");
        public Tensor PeekOutput(string name) => new Tensor<float>(default) { Values = _outputs[name] };
        public void Dispose() { }
    }
}
