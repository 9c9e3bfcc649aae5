using System.Linq;
using Unity.MLAgents.Demonstrations;
using Unity.MLAgents.Policies;
using UnityEngine;

namespace AbcRl.Samples.Banana
{
    /// <summary>
    /// Plain bots on the left and human-like ones on the right. J takes over a bot, and R records you.
    /// </summary>
    public sealed class BananaCollector : MonoBehaviour
    {
        static readonly Color PlayerColor = new Color(1, 0.3f, 0.3f);

        public Brain plainBrain, dialBrain;
        public int seed;

        BananaField _plain, _humanLike;
        BehaviorParameters _playerBehavior;
        DemonstrationRecorder _recorder;

        bool HasPlayerJoined => _playerBehavior.BehaviorType == BehaviorType.HeuristicOnly;

        void Start()
        {
            _plain = SideBySide.AddField(transform, 0, "Plain", plainBrain, seed);
            _humanLike = SideBySide.AddField(transform, 1, "Human-like", dialBrain, seed);
            _playerBehavior = _humanLike.Bots[0].GetComponent<BehaviorParameters>();
            _recorder = _playerBehavior.gameObject.AddComponent<DemonstrationRecorder>();
        }

        void Update()
        {
            if (Keys.Join)
            {
                _playerBehavior.BehaviorType = HasPlayerJoined ? BehaviorType.Default : BehaviorType.HeuristicOnly;
                Primitives.SetColor(_playerBehavior, HasPlayerJoined ? PlayerColor : SideBySide.BotColor);
            }

            // Only a person's play is recorded. The file is complete once it is closed.
            if (Keys.Record) _recorder.Record = !_recorder.Record;
            _recorder.Record &= HasPlayerJoined;
            if (!_recorder.Record) _recorder.Close();

            SideBySide.FitCamera();
        }

        void OnGUI()
        {
            SideBySide.DrawSummary(0, _plain.name, _plain.Bots);
            SideBySide.DrawSummary(1, _humanLike.name, _humanLike.Bots.Skip(HasPlayerJoined ? 1 : 0).ToArray());
            ScreenSliders.Draw(SideBySide.GetRow(1, 54, 0).x, 54, _humanLike.Bots);
            var help = !HasPlayerJoined ? "J: join in"
                : $"You are red, with {SideBySide.GetScore(_playerBehavior)} points. Arrows or WASD: drive   " +
                  $"J: leave   R: {(_recorder.Record ? "stop recording" : "record to Assets/Demonstrations")}";
            GUI.Label(new Rect(10, Screen.height - 30, Screen.width - 20, 24), help);
        }
    }
}
