#if ENABLE_INPUT_SYSTEM && HAS_INPUT_SYSTEM
using UnityEngine.InputSystem;
#else
using Key = UnityEngine.KeyCode;
#endif

namespace AbcRl.Samples.Banana
{
    /// <summary>The keyboard, under either of Unity's input systems.</summary>
    static class Keys
    {
        public static bool Forward => IsHeld(Key.W) || IsHeld(Key.UpArrow);
        public static bool Back => IsHeld(Key.S) || IsHeld(Key.DownArrow);
        public static bool Left => IsHeld(Key.A) || IsHeld(Key.LeftArrow);
        public static bool Right => IsHeld(Key.D) || IsHeld(Key.RightArrow);
        public static bool Join => WasPressed(Key.J);
        public static bool Record => WasPressed(Key.R);

#if ENABLE_INPUT_SYSTEM && HAS_INPUT_SYSTEM
        static bool IsHeld(Key key) => Keyboard.current != null && Keyboard.current[key].isPressed;
        static bool WasPressed(Key key) => Keyboard.current != null && Keyboard.current[key].wasPressedThisFrame;
#else
        static bool IsHeld(Key key) => UnityEngine.Input.GetKey(key);
        static bool WasPressed(Key key) => UnityEngine.Input.GetKeyDown(key);
#endif
    }
}
