#if UNITY_EDITOR
using UnityEditor;
using UnityEditor.SceneManagement;
using UnityEngine;
#if ABCRL_SENTIS
using Unity.Sentis;
#else
using Unity.InferenceEngine;
#endif

namespace AbcRl.Samples.Banana
{
    /// <summary>The menu items that make the sample's scenes.</summary>
    static class BananaScene
    {
        // The GUIDs in the .meta files of Brains/, which are the same wherever the sample is imported.
        const string PlainBrainGuid = "28803192b17353f59b71bb82e36f67c5";
        const string DialBrainGuid = "4352f4b8a8f35324839da5eee8c7402d";
        const string PersonasBrainGuid = "b6410da954d5414a8d85146238a31c8e";

        [MenuItem("Tools/abcrl/New Banana Collector Scene")]
        static void CreateCollectorScene()
        {
            if (!TryCreateEmptyScene()) return;
            var game = new GameObject("Banana Collector").AddComponent<BananaCollector>();
            (game.plainBrain, game.dialBrain) = (LoadBrain(PlainBrainGuid), LoadBrain(DialBrainGuid));
        }

        [MenuItem("Tools/abcrl/New Banana Personas Scene")]
        static void CreatePersonasScene()
        {
            if (!TryCreateEmptyScene()) return;
            new GameObject("Banana Personas").AddComponent<BananaPersonas>().brain = LoadBrain(PersonasBrainGuid);
        }

        /// <summary>Opens a scene with a top-down camera. Returns false if the user cancels.</summary>
        static bool TryCreateEmptyScene()
        {
            if (!EditorSceneManager.SaveCurrentModifiedScenesIfUserWantsTo()) return false;
            EditorSceneManager.NewScene(NewSceneSetup.DefaultGameObjects, NewSceneMode.Single);

            var camera = Camera.main;
            (camera.orthographic, camera.orthographicSize) = (true, 80);
            (camera.clearFlags, camera.backgroundColor) = (CameraClearFlags.SolidColor, new Color(0.05f, 0.05f, 0.06f));
            camera.transform.localPosition = new Vector3(0, 50, 0);
            camera.transform.localEulerAngles = new Vector3(90, 0, 0);
            return true;
        }

        static Brain LoadBrain(string guid) =>
            Brain.Of(AssetDatabase.LoadAssetAtPath<ModelAsset>(AssetDatabase.GUIDToAssetPath(guid)));
    }
}
#endif
