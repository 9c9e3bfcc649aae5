using System;
using System.Collections.Generic;
using System.Linq;
#if ABCRL_SENTIS
using Unity.Sentis;
#else
using Unity.InferenceEngine;
#endif

namespace AbcRl
{
    /// <summary>Caches each model's signature, so that agents that share a model load it once.</summary>
    static class ModelSignatureCache
    {
        static readonly Dictionary<ModelAsset, ModelSignature> Signatures =
            new Dictionary<ModelAsset, ModelSignature>();

        public static ModelSignature GetSignature(ModelAsset asset)
        {
            if (!Signatures.TryGetValue(asset, out var signature))
                Signatures[asset] = signature = ReadSignature(ModelLoader.Load(asset));
            return signature;
        }

        /// <summary>Invalidates the cache. Call it after a reimport.</summary>
        public static void Clear() => Signatures.Clear();

        // The version and the action sizes are graph outputs, so the model has to run once on dummy inputs.
        static ModelSignature ReadSignature(Model model)
        {
            var signature = new ModelSignature();
            bool HasOutput(string name) => model.outputs.Any(output => output.name == name);
            if (!HasOutput("version_number") || model.inputs.Any(input => input.shape.isRankDynamic)) return signature;

            var dummyInputs = new List<Tensor>();
            using var worker = new Worker(model, BackendType.CPU);
            try
            {
                foreach (var input in model.inputs)
                {
                    var dimensions = input.shape.ToIntArray();
                    signature.Inputs[input.name] = dimensions.Skip(1).ToArray();
                    dummyInputs.Add(
                        new Tensor<float>(new TensorShape(dimensions.Select(axis => Math.Max(axis, 1)).ToArray())));
                    worker.SetInput(input.name, dummyInputs.Last());
                }
                worker.Schedule();

                int[] ReadConstant(string name) => HasOutput(name) && worker.PeekOutput(name) is Tensor<float> tensor
                    ? tensor.DownloadToArray().Select(value => (int)value).Where(value => value > 0).ToArray()
                    : Array.Empty<int>();
                signature.Version = ReadConstant("version_number").FirstOrDefault();
                var actions = new ActionLayout(
                    ReadConstant("continuous_action_output_shape").Sum(), ReadConstant("discrete_action_output_shape"));
                if (actions.Continuous + actions.Branches.Length > 0) signature.Actions = actions;
                return signature;
            }
            finally
            {
                dummyInputs.ForEach(tensor => tensor.Dispose());
            }
        }
    }
}
