using UnityEditor;
using UnityEditor.AssetImporters;
#if ABCRL_SENTIS
using Unity.Sentis;
#else
using Unity.InferenceEngine;
#endif

namespace AbcRl.Editing
{
    /// <summary>Stores a brain's card as a sub-asset. The ONNX importer finds this class by its type.</summary>
    sealed class CardImporter : IONNXMetadataImportCallbackReceiver
    {
        public void OnMetadataImported(AssetImportContext ctx, ONNXModelMetadata metadata)
        {
            if (metadata.MetadataProps == null || !metadata.MetadataProps.TryGetValue(Card.Key, out var json)) return;
            var card = CardAsset.FromJson(json);
            if (card.Problem != null) ctx.LogImportWarning($"{ctx.assetPath}: {card.Problem}");

            // Scenes refer to the card by this identifier, so it must never change.
            ctx.AddObjectToAsset("abcrl card", card);
        }
    }

    /// <summary>Clears the cached signatures after an import, which may have changed a model.</summary>
    sealed class ModelCacheInvalidator : AssetPostprocessor
    {
        static void OnPostprocessAllAssets(string[] imported, string[] deleted, string[] moved, string[] movedFrom) =>
            ModelSignatureCache.Clear();
    }
}
