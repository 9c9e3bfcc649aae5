using System;
using System.Collections.Generic;
using UnityEngine;
#if ABCRL_SENTIS
using Unity.Sentis;
#else
using Unity.InferenceEngine;
#endif

namespace AbcRl
{
    /// <summary>
    /// A model with its card. A field of this type takes an ONNX file in the inspector, and
    /// carries the card into builds.
    /// </summary>
    [Serializable]
    public struct Brain
    {
        static readonly Dictionary<ModelAsset, CardAsset> CardCache = new Dictionary<ModelAsset, CardAsset>();

        [SerializeField] ModelAsset _model;
        [SerializeField] CardAsset _card;

        public ModelAsset Model => _model;

        /// <summary>Null for a stock brain.</summary>
        public Card Card => _card != null ? _card.Card : null;

        internal CardAsset CardAsset => _card;

        /// <summary>
        /// Pairs a model with its card. The editor loads any model's card; a player build has only the cached
        /// cards of brains that have already run.
        /// </summary>
        public static Brain Of(ModelAsset model)
        {
            var brain = new Brain { _model = model };
            if (model == null) return brain;
            CardCache.TryGetValue(model, out brain._card);
#if UNITY_EDITOR
            var path = UnityEditor.AssetDatabase.GetAssetPath(model);
            if (!string.IsNullOrEmpty(path)) brain._card = UnityEditor.AssetDatabase.LoadAssetAtPath<CardAsset>(path);
#endif
            return brain;
        }

        internal void CacheCard()
        {
            if (_model != null && _card != null) CardCache[_model] = _card;
        }
    }
}
